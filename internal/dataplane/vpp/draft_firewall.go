package vpp

import (
	"cmp"
	"maps"
	"math"
	"net/netip"
	"slices"

	"go.fd.io/govpp/binapi/acl_types"

	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
)

// addGuard has the ACLs of both directions note each flow that they allow, which lets its replies through the other.
func (d *draft) addGuard(l link, pod dataplane.Attachment) {
	guard, isolated := d.Firewall.Guards[pod.Leg]
	if !isolated {
		return
	}
	always := alwaysAllowed(pod.Addresses)
	fromNode := always
	if pod.Network == dataplane.DefaultNetwork {
		fromNode = slices.Concat(always, d.allowNode())
	}
	for _, id := range []dataplane.RulesID{guard.Ingress, guard.Egress} {
		if d.rulesWithSCTPPorts(id) {
			d.refuse("Pod", pod.Pod, "VPP cannot tell SCTP's ports apart, so what a NetworkPolicy allows pod %s on some of them is denied", pod.Pod)
		}
	}
	if pod.Network == dataplane.DefaultNetwork && guard.Egress != 0 {
		always = slices.Concat(always, d.judgeProxied(d.Firewall.Rules[guard.Egress]))
	}
	d.filters[l] = filter{
		in:  []aclName{d.addACL(always), d.rulesACL(directedRules{guard.Egress, true})},
		out: []aclName{d.addACL(fromNode), d.rulesACL(directedRules{guard.Ingress, false})},
	}
}

func (d *draft) rulesWithSCTPPorts(id dataplane.RulesID) bool {
	for _, ports := range d.Firewall.Rules[id] {
		if slices.ContainsFunc(ports.Ranges, isBeyondACLs) {
			return true
		}
	}
	return false
}

// judgeProxied allows a Service that is left to kube-proxy only if each of its backends is allowed. The rules that follow
// would see just its own address.
func (d *draft) judgeProxied(peers dataplane.Rules) []acl_types.ACLRule {
	var denials, permits []acl_types.ACLRule // in that order, since all of a Service's SCTP ports look alike
	for _, front := range d.proxied {
		r := match(permitFlow, front.Address.Addr().Is6()).to(cidr.Only(front.Address.Addr())).of(front.Protocol)
		if front.Protocol != dataplane.SCTP {
			r = r.toPorts(front.Address.Port(), front.Address.Port())
		}
		pool := d.Services[front].Pool
		if slices.ContainsFunc(slices.Concat(pool.Backends, pool.Draining), func(b netip.AddrPort) bool { return !peers.Allow(front.Protocol, b) }) {
			r.IsPermit = deny
			denials = append(denials, r.ACLRule)
		} else if len(pool.Backends) > 0 {
			permits = append(permits, r.ACLRule)
		}
	}
	return append(denials, permits...)
}

// findProxied returns them in a steady order.
func findProxied(services map[dataplane.Frontend]dataplane.Service) (proxied []dataplane.Frontend) {
	for front, service := range services {
		if service.Proxied {
			proxied = append(proxied, front)
		}
	}
	slices.SortFunc(proxied, func(a, b dataplane.Frontend) int {
		return cmp.Or(a.Address.Compare(b.Address), cmp.Compare(a.Protocol, b.Protocol))
	})
	return proxied
}

type directedRules struct {
	id     dataplane.RulesID
	egress bool
}

// rulesACL is made once, however many pods share it.
func (d *draft) rulesACL(key directedRules) aclName {
	if key.id == 0 {
		return d.addACL([]acl_types.ACLRule{match(permitFlow, false).ACLRule, match(permitFlow, true).ACLRule})
	}
	if _, made := d.rulesACLs[key]; !made {
		withPeer := rule.from
		if key.egress {
			withPeer = rule.to
		}
		d.rulesACLs[key] = d.addACL(encodeRules(d.Firewall.Rules[key.id], withPeer))
	}
	return d.rulesACLs[key]
}

func encodeRules(peers dataplane.Rules, withPeer func(rule, netip.Prefix) rule) (rules []acl_types.ACLRule) {
	holders := maps.Collect(dataplane.Nested(maps.Keys(peers)))
	for _, peer := range slices.SortedFunc(maps.Keys(peers), longestFirst) {
		allow := withPeer(match(permitFlow, peer.Addr().Is6()), peer)
		if peers[peer].ID == dataplane.AllTraffic.ID {
			rules = append(rules, allow.ACLRule)
			continue
		}
		for _, ports := range peers[peer].Ranges {
			if r, can := allow.onPorts(ports, rule.toPorts); can {
				rules = append(rules, r.ACLRule)
			}
		}
		if holders[peer].IsValid() { // the longest prefix decides
			rules = append(rules, withPeer(match(deny, peer.Addr().Is6()), peer).ACLRule)
		}
	}
	return append(rules, match(deny, false).ACLRule, match(deny, true).ACLRule)
}

// The types of ICMP that belong to no flow of their own: errors, and neighbour discovery.
var (
	housekeepingIPv4 = [][2]uint16{{3, 3}, {11, 12}}
	housekeepingIPv6 = [][2]uint16{{1, 4}, {135, 136}}
)

func alwaysAllowed(addresses []netip.Addr) (rules []acl_types.ACLRule) {
	for _, own := range addresses {
		rules = append(rules, match(permit, own.Is6()).from(cidr.Only(own)).to(cidr.Only(own)).ACLRule)
	}
	for i, types := range slices.Concat(housekeepingIPv4, housekeepingIPv6) {
		rules = append(rules, match(permit, i >= len(housekeepingIPv4)).icmp().fromPorts(types[0], types[1]).ACLRule)
	}
	return rules
}

// allowNode lets the node reach its pods. Those who hide behind its address get the ports above its own.
func (d *draft) allowNode() (rules []acl_types.ACLRule) {
	addresses := slices.Clone(d.Stack.Addresses)
	for _, route := range d.Stack.Routes {
		addresses = append(addresses, route.Source)
	}
	for _, address := range slices.Compact(slices.SortedFunc(slices.Values(addresses), netip.Addr.Compare)) {
		allow := match(permitFlow, address.Is6()).from(cidr.Only(address))
		rules = append(rules, allow.icmp().fromPorts(0, math.MaxUint8).ACLRule)
		for _, protocol := range []dataplane.Protocol{dataplane.TCP, dataplane.UDP} {
			rules = append(rules, allow.of(protocol).fromPorts(0, host.FirstTranslatedPort-1).ACLRule)
		}
	}
	return rules
}
