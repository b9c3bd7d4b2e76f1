package bench

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"sixlane.dev/sixlane/internal/trace"
)

// filterRules are the least that enforces the measured NetworkPolicy in netfilter, for a baseline has no plugin to do
// it. An open flow meets one rule. The counters have the names of Sixlane's reasons.
const filterRules = `table ip networkpolicy {
	counter %[1]s {}
	counter %[2]s {}
	chain forward {
		type filter hook forward priority 0
		ct state established,related accept
		%[4]s
		ip saddr %[3]s counter name %[1]s drop
		ip daddr %[3]s counter name %[2]s drop
	}
}`

func (r *rig) filter(n *node) error {
	policy, peer := networkPolicies(1)[0].Spec, r.peerOf(n).pod.address
	accepted := accept(n.pod.address, peer, policy.Egress[0].Ports) + accept(peer, n.pod.address, policy.Ingress[0].Ports)
	return n.do(loadRules(fmt.Sprintf(filterRules, trace.ReasonEgressDenied, trace.ReasonIngressDenied, n.pod.address, accepted)))
}

func accept(from, to netip.Addr, ports []networkingv1.NetworkPolicyPort) (rules string) {
	for _, p := range ports {
		rules += fmt.Sprintf("ip saddr %s ip daddr %s %s dport %s-%d accept\n", from, to, strings.ToLower(string(*p.Protocol)), p.Port, *p.EndPort)
	}
	return rules
}

// drops counts by reason what Sixlane has dropped, or else the filter.
func (n *node) drops() (map[string]int64, error) {
	if n.plane != nil {
		stats, err := n.plane.Stats()
		return stats.Drops, err
	}
	var listing struct {
		Nftables []struct {
			Counter struct {
				Name    string
				Packets int64
			}
		}
	}
	err := n.do(func() error {
		text, err := nft(nil, "--json", "list", "counters", "table", "ip", "networkpolicy")
		if err != nil {
			return err
		}
		return json.Unmarshal(text, &listing)
	})
	drops := map[string]int64{}
	for _, item := range listing.Nftables {
		if item.Counter.Packets > 0 {
			drops[item.Counter.Name] = item.Counter.Packets
		}
	}
	return drops, err
}
