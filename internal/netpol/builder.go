package netpol

import (
	"maps"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/dataplane"
)

// builder makes one set of rules after another, until they no longer fit.
type builder struct {
	room    int
	allowed map[netip.Prefix][]*dataplane.Ports
	// sets are those that have taken their room already.
	sets map[uint64]bool
	// unions spares the many peers that are allowed the same ports from merging them again.
	unions map[[2]uint64]*dataplane.Ports
}

func newBuilder(room int) *builder {
	return &builder{room, map[netip.Prefix][]*dataplane.Ports{}, map[uint64]bool{}, map[[2]uint64]*dataplane.Ports{}}
}

// allow says whether there is still room.
func (b *builder) allow(prefix netip.Prefix, ports *dataplane.Ports) bool {
	b.allowed[prefix] = append(b.allowed[prefix], ports)
	return len(b.allowed) <= b.room
}

// finish gives each prefix the ports of those that hold it too, since only the longest will be asked.
func (b *builder) finish() (rules dataplane.Rules, fits bool) {
	defer clear(b.allowed)
	rules = dataplane.Rules{}
	whole := map[netip.Prefix]*dataplane.Ports{}
	for prefix, holder := range dataplane.Nested(maps.Keys(b.allowed)) {
		ports, inherited := b.unite(b.allowed[prefix]), whole[holder]
		if inherited != nil {
			ports = b.unite([]*dataplane.Ports{inherited, ports})
		}
		if whole[prefix] = ports; inherited != nil && ports.ID == inherited.ID {
			continue
		}
		rules[prefix] = ports

		b.room--
		if !b.sets[ports.ID] {
			b.sets[ports.ID], b.room = true, b.room-entriesOf(ports)
		}
		if b.room < 0 {
			return nil, false
		}
	}
	return rules, true
}

// unite goes by halves, or a thousand sets of one port each would be copied a thousand times.
func (b *builder) unite(sets []*dataplane.Ports) *dataplane.Ports {
	if len(sets) == 1 {
		return sets[0]
	}
	x, y := b.unite(sets[:len(sets)/2]), b.unite(sets[len(sets)/2:])
	if x == dataplane.AllTraffic || y == dataplane.AllTraffic {
		return dataplane.AllTraffic
	}
	pair := [2]uint64{x.ID, y.ID}
	if b.unions[pair] == nil {
		b.unions[pair] = dataplane.NewPorts(slices.Concat(x.Ranges, y.Ranges)...)
	}
	return b.unions[pair]
}
