package dataplane

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math/bits"
	"net/netip"
	"slices"
)

// Firewall is NetworkPolicy, as it applies to the node's pods.
type Firewall struct {
	// Guards has the isolated pods.
	Guards map[Leg]Guard
	Rules  map[RulesID]Rules
}

// RulesID names the rules that some pods share. 0 stands for a direction in which a pod is not isolated.
type RulesID uint64

// Guard names the rules for the flows that are opened to a pod, and for those that it opens.
type Guard struct{ Ingress, Egress RulesID }

// Rules say what is allowed with each peer. The longest prefix decides, and with none nothing is.
type Rules map[netip.Prefix]*Ports

// Allow reports whether the rules let a protocol through, with a peer and on its port.
func (r Rules) Allow(protocol Protocol, peer netip.AddrPort) bool {
	_, ports, found := longestMatch(r, peer.Addr())
	return found && ports.Has(protocol, peer.Port())
}

// PortRange includes both of its ends.
type PortRange struct {
	Protocol    Protocol
	First, Last uint16
}

// Ports is a set of destination ports.
type Ports struct {
	// ID is the same for the same contents.
	ID uint64
	// Ranges are sorted, and do not touch.
	Ranges []PortRange
}

// AllTraffic allows every protocol, those with no ports too. It alone has the ID 0.
var AllTraffic = &Ports{}

// NewPorts takes ranges in any order, and overlapping.
func NewPorts(ranges ...PortRange) *Ports {
	ports := &Ports{}
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b PortRange) int {
		return cmp.Or(cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.First, b.First))
	}) {
		if n := len(ports.Ranges); n > 0 && ports.Ranges[n-1].Protocol == r.Protocol && int(r.First) <= int(ports.Ranges[n-1].Last)+1 {
			ports.Ranges[n-1].Last = max(ports.Ranges[n-1].Last, r.Last)
		} else {
			ports.Ranges = append(ports.Ranges, r)
		}
	}
	var contents []byte
	for _, r := range ports.Ranges {
		contents = binary.BigEndian.AppendUint32(append(contents, byte(r.Protocol)), uint32(r.First)<<16|uint32(r.Last))
	}
	ports.ID = IDOf(contents)
	return ports
}

// Has says whether the set allows a port.
func (p *Ports) Has(protocol Protocol, port uint16) bool {
	return p.ID == AllTraffic.ID || slices.ContainsFunc(p.Ranges, func(r PortRange) bool {
		return r.Protocol == protocol && r.First <= port && port <= r.Last
	})
}

// PortPrefix is the ports whose first Bits are those of Port.
type PortPrefix struct {
	Protocol Protocol
	Port     uint16
	Bits     int
}

// Prefixes covers the ranges with the fewest prefixes.
func (p *Ports) Prefixes() iter.Seq[PortPrefix] {
	return func(yield func(PortPrefix) bool) {
		for _, r := range p.Ranges {
			for first, end := uint(r.First), uint(r.Last)+1; first < end; {
				free := min(bits.TrailingZeros16(uint16(first)), bits.Len(end-first)-1)
				if !yield(PortPrefix{r.Protocol, uint16(first), 16 - free}) {
					return
				}
				first += 1 << free
			}
		}
	}
}
