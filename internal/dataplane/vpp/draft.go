package vpp

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"go.fd.io/govpp/binapi/acl"
	"go.fd.io/govpp/binapi/acl_types"
	"go.fd.io/govpp/binapi/interface_types"
	"go4.org/netipx"

	"sixlane.dev/sixlane/internal/cidr"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
)

// draft turns a State into a layout. It does no I/O.
type draft struct {
	*layout
	dataplane.State
	options Options
	// loans has the node's interfaces that VPP may use, by name.
	loans map[string]host.Loan

	uplink    link
	carriers  map[carrierKey]link
	rulesACLs map[directedRules]aclName
	proxied   []dataplane.Frontend
	// overlong has the colours that have lost a list.
	overlong map[uint32]bool
}

func layOut(state dataplane.State, options Options, loans map[string]host.Loan) *layout {
	d := &draft{layout: newLayout(), State: state, options: options, loans: loans, carriers: map[carrierKey]link{}, rulesACLs: map[directedRules]aclName{}}
	d.proxied, d.overlong = findProxied(state.Services), map[uint32]bool{}
	d.addUnderlay()
	networks := d.addNetworks()
	d.addSIDs(networks)
	d.addServices(networks)
	d.addChains()
	d.chooseNextHops()
	d.shortfalls = sortShortfalls(d.shortfalls)
	return d.layout
}

func sortShortfalls(all []dataplane.Shortfall) []dataplane.Shortfall {
	slices.SortFunc(all, func(a, b dataplane.Shortfall) int { return cmp.Compare(a.Message, b.Message) })
	return slices.Compact(all)
}

// Addresses that never leave the node come from the block that RFC 6666 keeps for discarding.
var (
	privateBlock = netip.MustParsePrefix("100::/64")
	// nowhere is the one segment of an SR policy that drops.
	nowhere = netip.MustParseAddr("100::")

	// ownAddresses are what ICMP errors come from, and nextHops stand for whoever is at a link's far end.
	ownAddresses = []netip.Addr{netip.MustParseAddr("169.254.1.1"), netip.MustParseAddr("100::1")}
	nextHops     = []netip.Addr{netip.MustParseAddr("169.254.1.2"), netip.MustParseAddr("100::2")}
	// hairpinSources stand for a pod that a Service has led to itself.
	hairpinSources = []netip.Addr{netip.MustParseAddr("169.254.1.3"), netip.MustParseAddr("100::3")}
)

func privateAddress(id uint64) netip.Addr {
	return netip.AddrFrom16([16]byte(binary.BigEndian.AppendUint64(privateBlock.Addr().AsSlice()[:8], id)))
}

func (d *draft) refuse(kind, name, format string, args ...any) {
	d.shortfalls = append(d.shortfalls, dataplane.Shortfall{Kind: kind, Name: name, Message: fmt.Sprintf(format, args...)})
}

func (d *draft) addTable(table tableID) {
	for _, key := range bothFamilies(table) {
		if table != 0 { // which is always there
			d.tables[key] = struct{}{}
		}
	}
}

func (d *draft) hasTable(table tableID) bool {
	_, has := d.tables[perFamily[tableID]{of: table}]
	return has
}

// addLink makes one that is up, and in no table yet.
func (d *draft) addLink(label string, dev device) link {
	l := link(fmt.Sprintf("%s/%012x", label, idOf(dev)>>16))
	d.devices[l], d.up[l] = dev, struct{}{}
	return l
}

// addPort makes a link with queues.
func (d *draft) addPort(label string, dev device) link {
	l := d.addLink(label, dev)
	d.mtus[l], d.modes[l] = d.Node.Own.MTU, interface_types.RX_MODE_API_INTERRUPT
	if d.options.Mode == config.ModePolling {
		d.modes[l] = interface_types.RX_MODE_API_POLLING
	}
	return l
}

func (d *draft) bind(l link, table tableID) {
	for _, key := range bothFamilies(l) {
		if table != 0 {
			d.bindings[key] = table
		}
	}
}

// routeOn makes a link take IP into a table. It borrows ownAddresses from a loopback there. VPP cannot move it to another
// table after that, so its label should name this one.
func (d *draft) routeOn(l link, table tableID) {
	anchor := d.addLink(label("table", table), loopback{})
	for _, address := range ownAddresses {
		d.addresses[linkAddress{anchor, cidr.Only(address)}] = struct{}{}
	}
	d.bind(anchor, table)
	d.bind(l, table)
	d.borrowers[l] = anchor
}

func label(name string, table tableID) string { return fmt.Sprint(name, "@", table) }

func (d *draft) addNeighbors(l link, addresses []netip.Addr, mac [6]byte) {
	for _, address := range addresses {
		d.neighbors[neighbor{l, address}] = mac
	}
}

func (d *draft) checkSources(l link) {
	for _, key := range bothFamilies(l) {
		d.checked[key] = struct{}{}
	}
}

// addRoutes leaves out those that say no more than the ones around them.
func (d *draft) addRoutes(table tableID, routes map[netip.Prefix]hop) {
	d.addTable(table)
	for prefix, holder := range dataplane.Nested(maps.Keys(routes)) {
		switch way := routes[prefix]; {
		case way == routes[holder]:
		case way.kind == intoPolicy && prefix.Bits() == 0: // every table has that prefix already: see routeSection
			for _, half := range []netip.Addr{prefix.Addr(), netipx.PrefixLastIP(prefix)} {
				d.routes[routeKey{table, netip.PrefixFrom(half, 1).Masked()}] = way
			}
		default:
			d.routes[routeKey{table, prefix}] = way
		}
	}
}

// chooseNextHops completes the routes over the links that have just one neighbour. VPP would fill in a host route's itself.
func (d *draft) chooseNextHops() {
	for key, way := range d.routes {
		if way.kind != overLink || way.address.IsValid() {
			continue
		}
		next := cidr.FirstOfFamily(nextHops, key.prefix.Addr())
		if _, known := d.neighbors[neighbor{way.link, next}]; known {
			d.routes[key] = over(way.link, next)
		} else if key.prefix.IsSingleIP() {
			d.routes[key] = over(way.link, key.prefix.Addr())
		}
	}
}

func (d *draft) addACL(rules []acl_types.ACLRule) aclName {
	name := nameACL(rules)
	d.acls[name] = rules
	return name
}

func nameACL(rules []acl_types.ACLRule) aclName {
	encoded, _ := (&acl.ACLAddReplace{R: rules}).Marshal(nil) // which cannot fail
	return aclName(fmt.Sprintf("sixlane/%016x", dataplane.IDOf(encoded)))
}

// divert has what some rules permit looked up in a table. A link's diversions are tried from the lowest rank up, and one
// that denies ends the search.
func (d *draft) divert(from perFamily[link], rank uint32, rules []acl_types.ACLRule, to tableID) {
	// VPP takes an ACL only once for a link, so each table needs its own.
	made := diversion{aclName(label(string(nameACL(rules)), to)), perFamily[tableID]{to, from.ipv6}}
	d.acls[made.acl] = rules
	id := uint32(idOf(made))
	for taken, is := d.diversions[id]; is && taken != made; taken, is = d.diversions[id] {
		id++
	}
	d.diversions[id] = made
	if _, earlier := d.diverted[attachedDiversion{from, id}]; !earlier {
		d.diverted[attachedDiversion{from, id}] = rank
	}
}
