package host

import (
	"errors"
	"net/netip"
	"reflect"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/userdata"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/dataplane"
)

// A flow that the stack translates gets a source port above the ephemeral range. It could otherwise take the tuple of a
// live direct flow to the same backend, which conntrack has never seen, and reset it. The ports below that range are
// for the flows that the data plane balances.
const (
	firstTranslatedPort = 61000
	lastTranslatedPort  = 65535
)

var (
	natTable = &nftables.Table{Family: nftables.TableFamilyINet, Name: "sixlane"}
	// After kube-proxy's and portmap's chains: the first that picks a source wins, and theirs know more.
	natChain = &nftables.Chain{
		Table: natTable, Name: "postrouting", Type: nftables.ChainTypeNAT,
		Hooknum: nftables.ChainHookPostrouting, Priority: nftables.ChainPriorityRef(*nftables.ChainPriorityNATSource + 10),
	}
	guardChain = &nftables.Chain{
		Table: natTable, Name: "forward", Type: nftables.ChainTypeFilter, Hooknum: nftables.ChainHookForward, Priority: nftables.ChainPriorityFilter,
	}
)

// filledChain is a chain with its rules.
type filledChain struct {
	*nftables.Chain
	rules []rule
}

// chainsOf guards in a chain of its own, since no NAT chain sees a flow that an earlier one has masqueraded.
func chainsOf(want request) []filledChain {
	guards := overlayGuards(want, wasDNATed())
	if want.Shared {
		return []filledChain{{guardChain, slices.Concat(guards, guardRules(want.uplinks), overlayGuards(want))}}
	}
	chains := []filledChain{{natChain, natRules(want.Stack)}}
	if guards != nil {
		chains = append(chains, filledChain{guardChain, guards})
	}
	return chains
}

const forgedTunnel = "masqueraded, a pod's tunnel would look like the node's own"

// guardRules do for another plugin's pods what could_be_srv6 does in the data plane for ours.
func guardRules(uplinks []dataplane.Interface) (rules []rule) {
	for _, uplink := range uplinks {
		rules = append(rules, rule{"the node may be a waypoint", []clause{cameInBy(uplink.Name), accept()}})
	}
	rules = append(rules, rule{forgedTunnel, []clause{isIPv6(), hasExtension(unix.IPPROTO_ROUTING), drop()}})
	rules = append(rules, rule{forgedTunnel, []clause{isIPv6(), hasExtension(unix.IPPROTO_AH), drop()}})
	for _, payload := range []byte{unix.IPPROTO_IPIP, unix.IPPROTO_IPV6, unix.IPPROTO_ETHERNET} {
		rules = append(rules, rule{forgedTunnel, []clause{isIPv6(), protocolIs(payload), drop()}})
	}
	return rules
}

// overlayGuards do what could_be_overlay does in the data plane, for what that never sees as it will leave the node.
func overlayGuards(want request, only ...clause) (rules []rule) {
	guard := func(matches ...clause) {
		for _, uplink := range want.uplinks {
			rules = append(rules, rule{forgedTunnel, slices.Concat(matches, only, []clause{leavesBy(uplink.Name), drop()})})
		}
	}
	if port := want.accepts.VXLANPort; port != 0 {
		guard(protocolIs(unix.IPPROTO_UDP), destinationPortIs(port))
	}
	if want.accepts.IPIP {
		guard(protocolIs(unix.IPPROTO_IPIP))
		guard(protocolIs(unix.IPPROTO_IPV6))
	}
	return rules
}

func natRules(stack dataplane.Stack) []rule {
	var rules []rule
	add := func(why string, parts ...clause) { rules = append(rules, rule{why, parts}) }

	for _, protocol := range []byte{unix.IPPROTO_TCP, unix.IPPROTO_UDP, unix.IPPROTO_SCTP} {
		add("keep translated flows off the ports of direct ones",
			leavesBy(doorName), cameInByDoor(), wasDNATed(), protocolIs(protocol), moveSourcePort(firstTranslatedPort, lastTranslatedPort))
	}
	add("pods see each other's addresses", leavesBy(doorName), cameInByDoor(), accept())
	for _, block := range stack.Blocks {
		add("local pods see the real client", leavesBy(doorName), destinationIn(block), accept())
	}
	add("a remote pod's replies must come back by this node", leavesBy(doorName), masquerade())

	add("the node talks to itself", leavesBy("lo"), accept())
	for _, addr := range stack.Addresses {
		add("the underlay has no route to this address", sourceIn(netip.PrefixFrom(addr, addr.BitLen())), masquerade())
	}
	if stack.Masquerade {
		for _, except := range stack.MasqueradeExcept {
			add("masquerade.except", cameInByDoor(), destinationIn(except), accept())
		}
		add("pods leave under the node's address", cameInByDoor(), masquerade())
	}
	return rules
}

// nat keeps our nftables table.
type nat struct {
	// written is as the kernel gave it back, which is not quite as it was sent.
	written natContents
}

// natContents is all that decides what our table does. A table can be made dormant, and a chain made to drop.
type natContents struct {
	table  *nftables.Table
	chains []*nftables.Chain
	rules  []*nftables.Rule
}

// readNAT returns nothing for a table that has gone.
func readNAT(conn *nftables.Conn) (natContents, error) {
	table, tableErr := conn.ListTableOfFamily(natTable.Name, natTable.Family)
	chains, chainsErr := conn.ListChainsOfTableFamily(natTable.Family)
	chains = slices.DeleteFunc(chains, func(c *nftables.Chain) bool { return c.Table.Name != natTable.Name })
	var rules []*nftables.Rule
	err := errors.Join(tableErr, chainsErr)
	for _, chain := range chains {
		its, rulesErr := conn.GetRules(natTable, chain)
		rules, err = append(rules, its...), errors.Join(err, rulesErr)
	}
	if !errors.Is(err, unix.ENOENT) {
		return natContents{table, chains, rules}, err
	}
	return natContents{}, nil
}

func (n *nat) ensure(fixes *fixer, want request, changed bool) error {
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	if !changed {
		held, err := readNAT(conn)
		if err != nil {
			return err
		}
		if reflect.DeepEqual(held, n.written) {
			return nil
		}
	}

	// One transaction, so no packet meets half a table. Open flows keep their translations, which conntrack holds.
	deleteTable(conn)
	conn.AddTable(natTable)
	for _, chain := range chainsOf(want) {
		conn.AddChain(chain.Chain)
		for _, rule := range chain.rules {
			conn.AddRule(&nftables.Rule{
				Table: natTable, Chain: chain.Chain, Exprs: rule.expressions(),
				UserData: userdata.AppendString(nil, userdata.TypeComment, rule.comment),
			})
		}
	}
	if err := fixes.did(conn.Flush()); err != nil {
		return err
	}
	n.written, err = readNAT(conn)
	return err
}

func removeNAT() error {
	conn, err := nftables.New()
	if err != nil {
		return err
	}
	deleteTable(conn)
	return conn.Flush()
}

// deleteTable adds the table first, so that deleting it cannot fail.
func deleteTable(conn *nftables.Conn) {
	conn.AddTable(natTable)
	conn.DelTable(natTable)
}
