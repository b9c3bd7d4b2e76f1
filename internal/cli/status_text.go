package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// namedObjects is how many objects with one and the same problem are named.
const namedObjects = 5

// writeText puts the verdict and the problems last, where they are still on the screen.
func (v statusView) writeText(p *page) {
	v.writeNodes(p)
	v.writeVPPs(p)
	v.writeTables(p)
	v.writeDrops(p)
	v.writeBGPPeers(p)
	v.writeSessions(p)
	v.writeConfigMaps(p)
	v.writeNetworks(p)
	v.writeChains(p)
	v.writeTopology(p)
	v.writeLanes(p)
	v.writeSRPolicyObjects(p)
	v.writeSRPolicies(p)
	v.writeProblems(p, "Warnings", v.Warnings)
	v.writeProblems(p, "Problems", v.Problems)
	p.paragraph()
	p.row(v.verdict)
}

func (s status) writeNodes(p *page) {
	var rows [][]string
	for _, n := range s.Nodes {
		ready := yesNo(n.Ready)
		if n.Stale {
			ready += " (stale)"
		}
		rows = append(rows, []string{
			n.Name, ready, orDash(n.tunnel()), orDash(tunnelAddress(n.Encapsulation, n.Address, n.IPv4Address)), orDash(n.Locator), orDash(strings.Join(n.Uplinks, ",")),
			mtuOrDash(n.PodMTU), fmt.Sprint(n.Pods), orDash(blockUse(n.Blocks)),
		})
	}
	p.table([]string{"NODE", "READY", "TUNNEL", "ADDRESS", "LOCATOR", "UPLINKS", "MTU", "PODS", "BLOCKS"}, rows)
}

func mtuOrDash(mtu int32) string {
	if mtu == 0 {
		return "-"
	}
	return fmt.Sprint(mtu)
}

func blockUse(blocks []v1alpha1.BlockUsage) string {
	uses := make([]string, len(blocks))
	for i, block := range blocks {
		uses[i] = string(block.CIDR)
		if block.Size != 0 {
			uses[i] += fmt.Sprintf(" (%d/%d)", block.Used, block.Size)
		}
	}
	return strings.Join(uses, ", ")
}

func (s status) writeTables(p *page) {
	var rows [][]string
	for _, n := range s.Nodes {
		if n.Version != "" {
			rows = append(rows, []string{n.Name, n.Version, fmt.Sprint(n.Repairs), orDash(tableUse(n.Tables))})
		}
	}
	p.table([]string{"NODE", "AGENT", "REPAIRS", "TABLES"}, rows)
}

func tableUse(tables []v1alpha1.TableUsage) string {
	uses := make([]string, len(tables))
	for i, table := range tables {
		uses[i] = fmt.Sprintf("%s %d/%d", table.Name, table.Used, table.Size)
		if percent := 100 * table.Used / max(table.Size, 1); percent > 0 {
			uses[i] += fmt.Sprintf(" (%d%%)", percent)
		}
	}
	return strings.Join(uses, ", ")
}

func (s status) writeDrops(p *page) {
	var rows [][]string
	for _, n := range s.Nodes {
		mostFirst := func(a, b string) int { return cmp.Or(cmp.Compare(n.Drops[b], n.Drops[a]), cmp.Compare(a, b)) }
		for _, reason := range slices.SortedFunc(maps.Keys(n.Drops), mostFirst) {
			if n.Drops[reason] > 0 {
				rows = append(rows, []string{n.Name, fmt.Sprint(n.Drops[reason]), reason})
			}
		}
	}
	p.table([]string{"NODE", "DROPS", "REASON"}, rows)
}

// writeProblems says each cause once: a bad chart value is the same problem on every node.
func (v statusView) writeProblems(p *page, title string, problems []problem) {
	if len(problems) == 0 {
		return
	}
	var causes []problem
	objects := map[problem][]string{}
	for _, each := range problems {
		cause := problem{Reason: each.Reason, Message: each.Message}
		if objects[cause] == nil {
			causes = append(causes, cause)
		}
		objects[cause] = append(objects[cause], each.Object)
	}
	p.paragraph()
	p.row(title + ":")
	shown := v.room(len(causes), shownCauses)
	for _, cause := range causes[:shown] {
		p.row("  " + someOf(objects[cause]) + ": " + cause.Reason)
		for line := range strings.SplitSeq(cause.Message, "\n") {
			p.row("    " + line)
		}
	}
	if shown < len(causes) {
		p.row(fmt.Sprintf("  ... and %d more; --all shows them.", len(causes)-shown))
	}
}

func someOf(objects []string) string {
	if len(objects) <= namedObjects {
		return strings.Join(objects, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(objects[:namedObjects], ", "), len(objects)-namedObjects)
}

func (s status) verdict() string {
	verdict := "Sixlane is not ready"
	if s.Ready {
		verdict = "Sixlane is ready"
	}
	if len(s.Nodes) == 0 {
		return verdict + "."
	}
	nodes := count(s.Nodes, func(n nodeStatus) bool { return n.Ready })
	written := s.writtenPolicies()
	policies := count(written, func(policy srPolicyStatus) bool { return policy.Ready })
	verdict += fmt.Sprintf(": controller %d/%d, nodes %d/%d, SRPolicies %d/%d",
		s.Controller.Ready, s.Controller.Desired, nodes, len(s.Nodes), policies, len(written))
	if len(s.Networks) > 0 {
		verdict += fmt.Sprintf(", Networks %d/%d", count(s.Networks, func(network networkStatus) bool { return network.Ready }), len(s.Networks))
	}
	if len(s.ServiceChains) > 0 {
		verdict += fmt.Sprintf(", ServiceChains %d/%d", count(s.ServiceChains, func(chain chainStatus) bool { return chain.Ready }), len(s.ServiceChains))
	}
	if len(s.Lanes) > 0 {
		verdict += fmt.Sprintf(", Lanes %d/%d", count(s.Lanes, func(lane laneStatus) bool { return lane.Ready }), len(s.Lanes))
	}
	if len(s.BGPPeers) > 0 {
		verdict += fmt.Sprintf(", BGPPeers %d/%d", count(s.BGPPeers, func(peer bgpPeerStatus) bool { return peer.Ready }), len(s.BGPPeers))
	}
	return verdict + "."
}

func count[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}
