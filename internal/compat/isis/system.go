package isis

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
)

// Note takes a remark about something that is not carried over, or is inferred.
type Note func(subject, instance string)

// system is one router, with its fragments put together.
type system struct {
	lsp
	// id is empty until it is known, and for a router that no other lists.
	id string
	// name is the router's in the Topology.
	name string
	// lans has, for each LAN that the router speaks for, the adjacencies of its pseudonode.
	lans map[uint8][]*adjacency
}

func (s *system) String() string { return cmp.Or(s.name, s.hostname, s.origin) }

// choose takes the section with the most routers: of equals level 2, and then the one that was printed last.
func (db *Database) choose(note Note) (*section, error) {
	routers := func(s *section) (n int) {
		for _, l := range s.lsps {
			if l.startsRouter() {
				n++
			}
		}
		return n
	}
	best, most := &section{}, 0
	for _, s := range db.sections {
		if n := routers(s); cmp.Or(n-most, s.level-best.level) >= 0 {
			best, most = s, n
		}
	}
	if most == 0 {
		return nil, errors.New("the IS-IS database has no router")
	}
	if most > maxRouters {
		return nil, fmt.Errorf("%s has %d routers, and a Topology may have %d", best, most, maxRouters)
	}
	others := fmt.Sprintf("a Topology is one area, so %s is taken, which has %d routers, and these are left out", best, most)
	for _, s := range db.sections {
		if n := routers(s); s != best && n > 0 {
			note(others, fmt.Sprintf("%s (%d)", s, n))
		}
	}
	if !best.whole {
		note("FRR's count of LSPs is missing, so the text may be cut short", best.String())
	}
	return best, nil
}

func (l *lsp) startsRouter() bool { return l.pseudonode == 0 && l.fragment == 0 && !l.purged }

// systems goes by order as well as by name: FRR cuts hostnames short in LSP IDs, so several may look the same.
func (s *section) systems(note Note) []*system {
	var systems []*system
	var current *system
	for _, l := range s.lsps {
		if l.pseudonode == 0 && l.fragment == 0 || current != nil && current.origin != l.origin {
			current = nil
		}
		id := fmt.Sprintf("%s.%02x-%02x", l.origin, l.pseudonode, l.fragment)
		switch {
		case l.purged:
			note("purged LSPs are left out", id)
		case l.startsRouter():
			current = &system{lsp: *l, lans: map[uint8][]*adjacency{}}
			systems = append(systems, current)
		case current == nil:
			note("LSPs are left out where their router's first is missing", id)
		case l.pseudonode != 0:
			current.lans[l.pseudonode] = slices.Concat(current.lans[l.pseudonode], l.adjacencies)
		default:
			current.absorb(l)
		}
	}
	return systems
}

// checkSize bounds the work of matching adjacencies, which comes before links can be counted.
func checkSize(systems []*system) error {
	// Each end of a link may be listed for several topologies, and twice over.
	const maxAdjacencies, maxParallel = 12 * maxLinks, 256
	total := 0
	for _, s := range systems {
		if total += len(s.allAdjacencies()) + len(s.risks); total > maxAdjacencies {
			return fmt.Errorf("the database has over %d adjacencies, and a Topology may have %d links", maxAdjacencies, maxLinks)
		}
		for _, parallel := range byNeighbour(s.adjacencies) {
			if len(parallel) > maxParallel {
				return fmt.Errorf("%.80s lists one neighbour more than %d times", s, maxParallel)
			}
		}
	}
	return nil
}

func (s *system) absorb(fragment *lsp) {
	s.hostname = cmp.Or(s.hostname, fragment.hostname)
	s.adjacencies = append(s.adjacencies, fragment.adjacencies...)
	s.prefixes = append(s.prefixes, fragment.prefixes...)
	s.locators = append(s.locators, fragment.locators...)
	s.endSIDs = append(s.endSIDs, fragment.endSIDs...)
	s.risks = append(s.risks, fragment.risks...)
}

// spreadRisks gives each SRLG TLV to its adjacency, or to all of several parallel ones that have no address to tell by.
func (s *system) spreadRisks() {
	towards := byNeighbour(s.adjacencies)
	for _, r := range s.risks {
		owns := func(a *adjacency) bool { return hasAddress(a.local, r.local) }
		addressed := slices.ContainsFunc(towards[r.to], owns)
		for _, a := range towards[r.to] {
			if !addressed || owns(a) {
				a.riskGroups = append(a.riskGroups, r.groups...)
			}
		}
	}
}

func hasAddress(addresses []netip.Addr, address netip.Addr) bool {
	return address.IsValid() && !address.IsLinkLocalUnicast() && slices.Contains(addresses, address)
}

func byNeighbour(adjacencies []*adjacency) map[vertex][]*adjacency {
	towards := map[vertex][]*adjacency{}
	for _, a := range adjacencies {
		towards[a.to] = append(towards[a.to], a)
	}
	return towards
}

// keepIPv6 keeps the adjacencies that IPv6 follows. Those of a LAN's pseudonode serve every topology (RFC 5120 §3).
func keepIPv6(systems []*system, note Note) {
	topology := ""
	if slices.ContainsFunc(systems, func(s *system) bool { return s.ipv6Apart }) {
		topology = ipv6Topology
	}
	for _, s := range systems {
		if topology != "" && !s.ipv6Apart {
			note("IPv6 has a topology of its own, so routers outside it have no links", s.name)
		}
		if s.ipv6Apart {
			s.overloaded = s.ipv6Overloaded
		}
		wide := slices.ContainsFunc(s.adjacencies, func(a *adjacency) bool { return !a.narrow })
		s.adjacencies = slices.DeleteFunc(s.adjacencies, func(a *adjacency) bool { return a.topology != topology || a.narrow && wide })
	}
}
