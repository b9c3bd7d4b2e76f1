package isis

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/srv6"
)

// inferEndSIDs is for routers that do not speak SRv6 in IS-IS, as FRR does not before 9.1. Linux runs End on every
// address of its own, so a router's one loopback is the likely SID. No other prefix says what it does with a packet.
func inferEndSIDs(systems []*system, note Note) {
	if slices.ContainsFunc(systems, func(s *system) bool { return len(s.locators)+len(s.endSIDs) > 0 }) {
		return
	}
	advertisers := advertisersOf(systems)
	for _, s := range systems {
		loopbacks := map[netip.Addr]bool{}
		for _, p := range s.prefixes {
			if p.IsSingleIP() && !p.foreign && len(advertisers[p.Prefix]) == 1 && srv6.CheckSID(p.Addr()) == nil {
				loopbacks[p.Addr()] = true
			}
		}
		if len(loopbacks) == 1 {
			s.endSIDs = slices.Collect(maps.Keys(loopbacks))
			note("the database has no SRv6 TLVs, so a router's only /128 is taken for its End SID; check that these act as one",
				fmt.Sprintf("%s (%s)", s.name, s.endSIDs[0]))
		}
	}
}

func advertisersOf(systems []*system) map[netip.Prefix][]*system {
	advertisers := map[netip.Prefix][]*system{}
	for _, s := range systems {
		for _, p := range s.prefixes {
			if others := advertisers[p.Masked()]; len(others) == 0 || others[len(others)-1] != s {
				advertisers[p.Masked()] = append(others, s)
			}
		}
	}
	return advertisers
}

// sidCensus counts the owners of each SID. One with several, such as an anycast SID, pins no path.
type sidCensus map[netip.Addr]int

func countSIDs(systems []*system, links []link) sidCensus {
	census := sidCensus{}
	for _, s := range systems {
		for _, sid := range slices.Compact(slices.SortedFunc(slices.Values(s.endSIDs), netip.Addr.Compare)) {
			census[sid]++
		}
	}
	for _, l := range links {
		census[l.a.sids[l.b.router.id]]++
		census[l.b.sids[l.a.router.id]]++
	}
	return census
}

// first returns the first of the SIDs that can be a waypoint, if any can.
func (c sidCensus) first(note Note, sids ...netip.Addr) v1alpha1.IPv6Address {
	for _, sid := range sids {
		if c[sid] == 1 && srv6.CheckSID(sid) == nil && sid.Zone() == "" {
			return v1alpha1.IPv6Address(sid.String())
		}
		if sid.IsValid() {
			note("SIDs are left out where they are not routable, or not of one router or link alone", sid.String())
		}
	}
	return ""
}

// attach finds each node's router: the one that advertises the longest prefix that holds its address.
func attach(nodes map[string]netip.Addr, systems []*system, note Note) map[*system][]string {
	if len(nodes) == 0 {
		note("an IS-IS database does not name nodes", "give --node NAME=ADDRESS for each, or add nodes or a nodeSelector to their routers")
	}
	advertisers, attached := advertisersOf(systems), map[*system][]string{}
	for _, node := range slices.Sorted(maps.Keys(nodes)) {
		var routers []*system
		// A default route says nothing of where an address is.
		for bits := 128; bits > 0 && routers == nil; bits-- {
			routers = advertisers[netip.PrefixFrom(nodes[node], bits).Masked()]
		}
		if len(routers) == 1 {
			attached[routers[0]] = append(attached[routers[0]], node)
		} else {
			note("add these nodes to their routers, since no router or several advertise their prefix", fmt.Sprintf("%s (%s)", node, nodes[node]))
		}
	}
	return attached
}
