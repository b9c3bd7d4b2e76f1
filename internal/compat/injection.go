package compat

import (
	"cmp"
	"math"
	"net/netip"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

func readInjection(document mapping) *Injection {
	document.only("nlri", "iswithdraw", "family", "segmentlist", "bsid", "nexthop", "age", "sourceasn", "neighborip", "priority")
	nlri := document.get("nlri").required().fields("distinguisher", "color", "endpoint")
	// A blank that became 0 would name another route.
	for _, key := range nlri.keys {
		nlri.get(key).required()
	}
	key := bgp.PolicyKey{
		Distinguisher: nlri.get("distinguisher").uint32(),
		Color:         nlri.get("color").uint32(),
		Endpoint:      nlri.get("endpoint").required().sid(),
	}
	checkFamily(document.get("family").fields("afi", "safi"))
	if document.get("iswithdraw").boolean() {
		return &Injection{Route: bgp.Policy{PolicyKey: key}, Withdraw: true}
	}

	// These describe a path to SRv6-PI's gobgpd, and never reach a peer.
	document.get("age").fields("seconds", "nanos")
	document.get("sourceasn").uint32()
	document.get("priority").uint32()
	readAnyAddress(document.get("neighborip"))

	return &Injection{Route: bgp.Policy{
		PolicyKey:  key,
		Preference: srv6.DefaultPreference,
		Lists:      []bgp.List{readInjectedList(document.get("segmentlist").required().fields("weight", "segments"))},
		BindingSID: document.get("bsid").optionalSID(),
		NextHop:    readAnyAddress(document.get("nexthop")),
	}}
}

func checkFamily(family mapping) {
	if !family.given() {
		return
	}
	if afi := family.get("afi").required(); afi.uint32() != 2 {
		afi.failf("is %d, and must be 2 (IPv6)", afi.uint32())
	}
	if safi := family.get("safi").required(); safi.uint32() != 73 {
		safi.failf("is %d, and must be 73 (SR Policy)", safi.uint32())
	}
}

func readInjectedList(written mapping) bgp.List {
	list := bgp.List{Weight: cmp.Or(written.get("weight").uint32(), 1)}
	segments := written.get("segments").list(1, maxListLength)
	for i, item := range segments {
		fields := item.fields("sid", "behavior")
		segment := bgp.Segment{SID: fields.get("sid").required().sid()}
		// These files call waypoints End.DT4 or End.DT6 too, which they are not.
		if behavior := fields.get("behavior").number(math.MaxUint16); i == len(segments)-1 {
			segment.Behavior = srv6.Behavior(behavior)
		}
		list.Segments = append(list.Segments, segment)
	}
	return list
}

// readAnyAddress takes either family. To GoBGP, "::" and "0.0.0.0" stand for none.
func readAnyAddress(field value) netip.Addr {
	word := field.word()
	addr, err := netip.ParseAddr(word)
	if word != "" && (err != nil || addr.Zone() != "") {
		field.failf("%s is not an IP address", quote(word))
	}
	if addr = addr.Unmap(); addr.IsUnspecified() {
		return netip.Addr{}
	}
	return addr
}
