package vpp

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/srv6"
)

// laneColor is a packet's colour, and whether it would rather be dropped than go without.
type laneColor struct {
	color   uint32
	insists bool
}

// choice is one tunnel, as packets of one colour take it.
type choice struct {
	way  dataplane.Route
	lane laneColor
	// frames keep their Ethernet header inside.
	frames bool
}

// mostSegments is what fits in the 128 bytes before a packet in VPP's buffers. VPP itself would write past them.
func (c choice) mostSegments() int {
	if c.frames {
		return 4
	}
	return 5
}

// policyOf passes over the lists that are too long, and over an SR policy that has no others.
func (d *draft) policyOf(c choice, color uint32) (dataplane.Policy, bool) {
	key := dataplane.PolicyKey{Endpoint: c.way.Tunnel.Endpoint, Color: color}
	if color == 0 {
		key.Family = c.way.Family
	}
	found, exists := d.Policies[key]
	isTooLong := func(list srv6.SegmentList) bool { return len(list.Segments(c.way.Tunnel)) > c.mostSegments() }
	if slices.ContainsFunc(found.Lists, isTooLong) {
		d.refuse("", "", "VPP has room for %d segments, so it passes over the longer lists of colour %d towards %s",
			c.mostSegments(), color, cmp.Or(c.way.Node, key.Endpoint.String()))
		d.overlong[color] = true
		found.Lists = slices.DeleteFunc(slices.Clone(found.Lists), isTooLong)
		exists = len(found.Lists) > 0
	}
	return found, exists
}

// steering goes by the packet's colour, or else by the route's (RFC 9256 §8.4), or else by none.
func (d *draft) steering(c choice) (dataplane.Policy, bool) {
	for _, color := range []uint32{c.lane.color, c.way.Color} {
		if color == 0 {
			continue
		}
		if found, exists := d.policyOf(c, color); exists || (c.lane.insists && color == c.lane.color) {
			return found, true
		}
	}
	return d.policyOf(c, 0)
}

// towards returns the way to another node. Its binding SID stays the same while the paths change, so that a failover
// rewrites no route.
func (d *draft) towards(n *network, route dataplane.Route, lane laneColor) hop {
	if _, steered := d.steering(choice{way: route, lane: lane}); route.Carrier.Tunnel != "" && !steered {
		return d.overCarrier(n, route)
	}
	var choices []choice
	for _, way := range route.Ways() {
		choices = append(choices, choice{way: way, lane: lane})
	}
	return steer(d.addPolicy(choices...))
}

func (d *draft) addPolicy(choices ...choice) netip.Addr {
	var contents []byte
	for _, c := range choices {
		contents = fmt.Appendln(contents, c.way.Tunnel.Endpoint, c.way.Tunnel.SID, c.way.Color, c.way.Family, c.lane, c.frames)
	}
	bindingSID := privateAddress(dataplane.IDOf(contents))
	if _, made := d.policies[bindingSID]; !made {
		d.setPolicy(bindingSID, choices...)
	}
	return bindingSID
}

// setPolicy gives each choice an equal share of the flows.
func (d *draft) setPolicy(bindingSID netip.Addr, choices ...choice) {
	const share = 1 << 16
	var lists []segmentList
	for _, c := range choices {
		own, total := d.listsOf(c), uint64(0)
		for _, list := range own {
			total += uint64(list.weight)
		}
		for _, list := range own {
			if len(choices) > 1 || total > share {
				list.weight = uint32(max(1, uint64(list.weight)*share/total))
			}
			lists = append(lists, list)
		}
	}
	if len(lists) > 1 && choices[0].frames {
		lists = evenOut(lists)
	}
	slices.SortFunc(lists, compareLists)
	d.policies[bindingSID] = policy{cmp.Or(d.Node.Address, nowhere), lists}
}

// evenOut repeats lists by their weights, to a power of two. For frames VPP looks at no weight, and masks the hash.
func evenOut(lists []segmentList) (slots []segmentList) {
	const size = 32
	var total, sum int
	for _, list := range lists {
		total += int(list.weight)
	}
	for _, list := range lists {
		for sum, list.weight = sum+int(list.weight), 1; len(slots) < (sum*size+total/2)/total; {
			slots = append(slots, list)
		}
	}
	return slots
}

func (d *draft) listsOf(c choice) (lists []segmentList) {
	found, exists := d.steering(c)
	if !exists {
		found.Lists = []srv6.SegmentList{{Weight: 1}}
	}
	if found.Reduced {
		d.refuse("", "", "VPP has no H.Encaps.Red, so it sends the whole SRH towards %s", cmp.Or(c.way.Node, c.way.Tunnel.Endpoint.String()))
	}
	for _, list := range found.Lists {
		if segments := list.Segments(c.way.Tunnel); !slices.Contains(segments, netip.Addr{}) {
			lists = append(lists, listOf(max(1, list.Weight), segments...))
		}
	}
	if lists == nil {
		return []segmentList{listOf(1, nowhere)}
	}
	return lists
}

func listOf(weight uint32, segments ...netip.Addr) segmentList {
	list := segmentList{weight: weight}
	list.length = uint8(copy(list.segments[:], segments))
	return list
}

func compareLists(a, b segmentList) int {
	return cmp.Or(slices.CompareFunc(a.segments[:], b.segments[:], netip.Addr.Compare), cmp.Compare(a.weight, b.weight))
}

func (d *draft) ownAddress(like netip.Addr) netip.Addr {
	return cidr.FirstOfFamily([]netip.Addr{d.Node.Address, d.Node.IPv4}, like)
}

func (d *draft) overCarrier(n *network, route dataplane.Route) hop {
	carrier := route.Carrier
	switch {
	case carrier.Tunnel == v1alpha1.TunnelNone:
		d.refuse("", "", "VPP sends nothing without a tunnel, so it drops what is for node %s", route.Node)
	case !d.ownAddress(carrier.To).IsValid():
		d.refuse("", "", "VPP has no %s address, so it drops what is for node %s: see the annotation %s",
			srv6.FamilyOf(carrier.To), route.Node, v1alpha1.AnnotationVPPAddresses)
	default:
		return over(d.addCarrier(n, carrier), netip.Addr{})
	}
	return hop{}
}

// addCarrier makes the one tunnel that a network has with a node, in both directions.
func (d *draft) addCarrier(n *network, carrier dataplane.Carrier) link {
	key := carrierKey{n.number, carrier.Tunnel, carrier.To}
	if l, made := d.carriers[key]; made {
		return l
	}
	var dev device = ipipTunnel{d.ownAddress(carrier.To), carrier.To}
	if carrier.Tunnel == v1alpha1.TunnelVXLAN {
		dev = vxlanTunnel{d.ownAddress(carrier.To), carrier.To, cmp.Or(d.Node.Accepts.VXLANPort, carrier.Port), carrier.Port, n.number}
	}
	l := d.addLink(label(string(carrier.Tunnel), n.outer), dev)
	d.carriers[key] = l
	d.reachNode(carrier.To)
	d.routeOn(l, n.outer)
	if carrier.Tunnel == v1alpha1.TunnelVXLAN {
		d.addNeighbors(l, nextHops, [6]byte(host.DoorMAC))
	}
	return l
}

type carrierKey struct {
	network dataplane.Network
	tunnel  v1alpha1.Tunnel
	to      netip.Addr
}

// acceptOverlays makes a tunnel for each node that may send. VPP takes packets from no other.
func (d *draft) acceptOverlays(n *network) {
	accepts := d.Node.Accepts
	for _, member := range d.Domain {
		from := member.Addr()
		if own := d.ownAddress(from); !member.IsSingleIP() || !own.IsValid() || own == from {
			continue
		}
		if accepts.IPIP && from.Is4() && n.number == dataplane.DefaultNetwork {
			d.addCarrier(n, dataplane.Carrier{Tunnel: v1alpha1.TunnelIPIP, To: from})
		}
		if accepts.VXLANPort != 0 {
			d.addCarrier(n, dataplane.Carrier{Tunnel: v1alpha1.TunnelVXLAN, To: from, Port: accepts.VXLANPort})
		}
	}
}
