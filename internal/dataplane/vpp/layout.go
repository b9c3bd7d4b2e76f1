package vpp

import (
	"fmt"
	"net/netip"

	"go.fd.io/govpp/binapi/acl_types"
	"go.fd.io/govpp/binapi/interface_types"
	"go.fd.io/govpp/binapi/sr_types"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
)

// layout is a State in VPP's terms. It names interfaces and ACLs, and knows none of the indexes that VPP gives them.
type layout struct {
	tables  map[perFamily[tableID]]struct{}
	sockets map[uint32]string
	devices map[link]device

	bindings  map[perFamily[link]]tableID
	addresses map[linkAddress]struct{}
	// borrowers are unnumbered, which is what makes VPP route on them.
	borrowers map[link]link
	gateways  map[link]struct{}
	neighbors map[neighbor][6]byte
	mtus      map[link]int
	// checked links may send only from what is routed to them.
	checked  map[perFamily[link]]struct{}
	balanced map[link]balancing
	acls     map[aclName][]acl_types.ACLRule
	filters  map[link]filter

	policies map[netip.Addr]policy
	sids     map[netip.Addr]localSID
	routes   map[routeKey]hop
	// wires steer all of a link's frames into an SR policy.
	wires map[link]netip.Addr

	diversions map[uint32]diversion
	diverted   map[attachedDiversion]uint32
	services   map[frontend]translation

	up    map[link]struct{}
	modes map[link]interface_types.RxMode

	owners     map[link]owner
	memifs     map[link]sharedMemory
	proxies    map[netip.Addr]link
	shortfalls []dataplane.Shortfall
}

func newLayout() *layout {
	return &layout{
		tables: map[perFamily[tableID]]struct{}{}, sockets: map[uint32]string{}, devices: map[link]device{},
		bindings: map[perFamily[link]]tableID{}, addresses: map[linkAddress]struct{}{}, borrowers: map[link]link{},
		gateways: map[link]struct{}{}, neighbors: map[neighbor][6]byte{}, mtus: map[link]int{},
		checked: map[perFamily[link]]struct{}{}, balanced: map[link]balancing{},
		acls: map[aclName][]acl_types.ACLRule{}, filters: map[link]filter{},
		policies: map[netip.Addr]policy{}, sids: map[netip.Addr]localSID{}, routes: map[routeKey]hop{}, wires: map[link]netip.Addr{},
		diversions: map[uint32]diversion{}, diverted: map[attachedDiversion]uint32{}, services: map[frontend]translation{},
		up: map[link]struct{}{}, modes: map[link]interface_types.RxMode{},
		owners: map[link]owner{}, memifs: map[link]sharedMemory{}, proxies: map[netip.Addr]link{},
	}
}

// perFamily is something that VPP keeps once for each family.
type perFamily[T comparable] struct {
	of   T
	ipv6 bool
}

func bothFamilies[T comparable](of T) []perFamily[T] { return []perFamily[T]{{of, false}, {of, true}} }

// tableID names a routing table. A network's own has its number, since cnat knows only table 0 well.
type tableID uint32

const (
	// firstOuterTable and a network's number make the table of its tunnels, if it has Services.
	firstOuterTable tableID = 10_000
	// underlayTable has the uplink. Only what the SR domain sends gets from there into sidTable.
	underlayTable tableID = 20_000
	sidTable      tableID = 20_001
	// ipv4SIDTable comes first for a packet that holds IPv4.
	ipv4SIDTable tableID = 20_002
	// sourceTable is the one that is asked for a packet's source.
	sourceTable     tableID = 20_003
	firstProxyTable tableID = 30_000
	// firstLaneTable and a hash make that of one colour on one network.
	firstLaneTable tableID = 1 << 30
)

// link is an interface, by its tag. That ends in a hash of its device, so to change one is to replace it.
type link string

// owner is who a link leads to. A chain's port names no pod.
type owner struct{ veth, pod string }

type linkAddress struct {
	link    link
	address netip.Prefix
}

type neighbor struct {
	link    link
	address netip.Addr
}

type routeKey struct {
	table  tableID
	prefix netip.Prefix
}

// hop is where a route leads. Its zero value drops.
type hop struct {
	kind hopKind
	link link
	// address is a neighbour on the link, a binding SID, or one whose route in the table is to be followed.
	address netip.Addr
	table   tableID
}

type hopKind uint8

const (
	drop hopKind = iota
	overLink
	intoTable
	intoPolicy
)

func over(l link, next netip.Addr) hop { return hop{kind: overLink, link: l, address: next} }
func lookUpIn(table tableID) hop       { return hop{kind: intoTable, table: table} }
func steer(bindingSID netip.Addr) hop  { return hop{kind: intoPolicy, address: bindingSID} }

// policy has its lists sorted, since VPP keeps no order.
type policy struct {
	source netip.Addr
	lists  []segmentList
}

type segmentList struct {
	weight   uint32
	length   uint8
	segments [srv6.MaxSegments]netip.Addr
}

type localSID struct {
	behavior sr_types.SrBehavior
	table    tableID
	link     link
	next     netip.Addr
}

// aclName is an ACL's tag, which stands for its rules.
type aclName string

// filter has the ACLs for what a link receives, and for what it sends.
type filter struct{ in, out []aclName }

// diversion has what an ACL permits looked up in another table.
type diversion struct {
	acl   aclName
	table perFamily[tableID]
}

type attachedDiversion struct {
	link      perFamily[link]
	diversion uint32
}

// balancing says what is behind a link that takes part in Services.
type balancing struct{ pod bool }

type frontend struct {
	address  netip.AddrPort
	protocol dataplane.Protocol
}

type translation struct {
	backends []netip.AddrPort
	sticky   bool
}

// idOf names something for its contents.
func idOf[T any](contents T) uint64 { return dataplane.IDOf(fmt.Append(nil, contents)) }
