package netpol

import (
	"iter"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/dataplane"
)

// allowances yields what one NetworkPolicy allows to some pods. A pod whose labels are unknown gets only what every
// pod of its namespace gets.
func (c *Compiled) allowances(m *merged, policy *Policy) iter.Seq2[netip.Prefix, *dataplane.Ports] {
	return func(yield func(netip.Prefix, *dataplane.Ports) bool) {
		if m.pod == nil && !policy.selector.Empty() {
			return
		}
		for _, g := range policy.grants[m.direction] {
			if g.ports == nil && m.direction == Ingress {
				if m.pod == nil || len(m.pod.NumbersOf(g.named)) == 0 {
					continue
				}
				g.ports = g.named.at(m.pod.NumbersOf(g.named)...)
			}
			if !c.expand(g, yield) {
				return
			}
		}
	}
}

func (c *Compiled) expand(g grant, yield func(netip.Prefix, *dataplane.Ports) bool) bool {
	if g.pods == nil {
		return !slices.ContainsFunc(g.blocks, func(block netip.Prefix) bool { return !yield(block, g.ports) })
	}
	ports, number := g.ports, uint16(0)
	for _, member := range c.sets[*g.pods] {
		if g.blocks != nil && !slices.ContainsFunc(g.blocks, func(block netip.Prefix) bool { return block.Contains(member.Address) }) {
			continue
		}
		if g.ports == nil && (ports == nil || member.Port != number) {
			ports, number = g.named.at(member.Port), member.Port
		}
		if !yield(netip.PrefixFrom(member.Address, member.Address.BitLen()), ports) {
			return false
		}
	}
	return true
}

func (n PortName) at(numbers ...uint16) *dataplane.Ports {
	var ranges []dataplane.PortRange
	for _, number := range numbers {
		ranges = append(ranges, dataplane.PortRange{Protocol: dataplane.Protocols[n.Protocol], First: number, Last: number})
	}
	return dataplane.NewPorts(ranges...)
}

// sizeOf estimates a NetworkPolicy's entries without making them.
func (c *Compiled) sizeOf(m *merged, policy *Policy) (size int) {
	var counted *dataplane.Ports // the grants of one rule share theirs
	for _, g := range policy.grants[m.direction] {
		if g.pods != nil {
			size += len(c.sets[*g.pods])
		} else {
			size += len(g.blocks)
		}
		if g.ports != nil && g.ports != counted {
			size, counted = size+entriesOf(g.ports), g.ports
		}
	}
	return size
}

func entriesOf(ports *dataplane.Ports) (entries int) {
	for range ports.Prefixes() {
		entries++
	}
	return entries
}

// Explanation names the NetworkPolicies behind a verdict, as NAMESPACE/NAME.
type Explanation struct{ IsolatedBy, AllowedBy, LeftOut []string }

// Explain says what bears on a flow between a pod and a peer. The port is the destination's.
func (c *Compiled) Explain(leg dataplane.Leg, direction Direction, peer netip.Addr, protocol dataplane.Protocol, port uint16) (e Explanation) {
	m := c.mergedFor(leg, direction)
	if m == nil {
		return e
	}
	for _, policy := range m.isolatedBy {
		e.IsolatedBy = append(e.IsolatedBy, policy.Key())
		if c.leftOut[policy] {
			e.LeftOut = append(e.LeftOut, policy.Key())
			continue
		}
		for prefix, ports := range c.allowances(m, policy) {
			if prefix.Contains(peer) && ports.Has(protocol, port) {
				e.AllowedBy = append(e.AllowedBy, policy.Key())
				break
			}
		}
	}
	return e
}
