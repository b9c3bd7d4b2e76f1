package edge

import (
	"net/netip"

	"github.com/gaissmai/bart"
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

const ipv6Header = 40

// vrf is read-only. All the routes for a prefix share its flows, however good each is.
type vrf struct {
	routes []*bgp.VPNRoute
	sids   bart.Table[[]netip.Addr]
}

func newVRF(routes []*bgp.VPNRoute) *vrf {
	v := &vrf{routes: routes}
	for _, route := range routes {
		if route.Unusable == "" {
			others, _ := v.sids.Get(route.Prefix)
			v.sids.Insert(route.Prefix, append(others, route.SID))
		}
	}
	return v
}

// encapsulate is H.Encaps.Red with one segment, which needs no SRH (RFC 8986 §5.2).
func (r *router) encapsulate(packet []byte) []byte {
	protocol := layers.IPProtocolIPv6
	if packet[0]>>4 == 4 {
		protocol = layers.IPProtocolIPv4
	}
	inner := gopacket.NewPacket(packet, protocol, gopacket.DecodeOptions{Lazy: true, NoCopy: true})
	if inner.NetworkLayer() == nil {
		return nil
	}
	ends := inner.NetworkLayer().NetworkFlow()
	destination, _ := netip.AddrFromSlice(ends.Dst().Raw())
	sids, routed := r.vrf.Load().sids.Lookup(destination)
	if !routed {
		return nil
	}
	flow := ends.FastHash()
	if transport := inner.TransportLayer(); transport != nil {
		flow ^= transport.TransportFlow().FastHash()
	}
	const flowLabels = 1<<20 - 1
	label := uint32(flow % flowLabels)
	outer := &layers.IPv6{
		Version: 6, FlowLabel: label, HopLimit: 64, NextHeader: protocol,
		SrcIP: r.Address.AsSlice(), DstIP: sids[int(label)%len(sids)].AsSlice(),
	}
	buffer := gopacket.NewSerializeBuffer()
	if gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true}, outer, gopacket.Payload(packet)) != nil {
		return nil
	}
	return buffer.Bytes()
}

// decapsulate is End.DT4 and End.DT6 (RFC 8986 §4.6, §4.7). Each takes only its own family, as the last segment.
func (r *router) decapsulate(packet []byte) []byte {
	var outer layers.IPv6
	if outer.DecodeFromBytes(packet, gopacket.NilDecodeFeedback) != nil {
		return nil
	}
	protocol, inner := outer.NextHeader, outer.Payload
	if protocol == layers.IPProtocolIPv6Routing {
		const segmentsLeft = 3
		var srh layers.IPv6ExtensionSkipper
		if srh.DecodeFromBytes(inner, gopacket.NilDecodeFeedback) != nil || srh.Contents[segmentsLeft] != 0 {
			return nil
		}
		protocol, inner = srh.NextHeader, srh.Payload
	}
	sid, _ := netip.AddrFromSlice(outer.DstIP)
	if protocol == layers.IPProtocolIPv4 && sid == r.SID(srv6.IPv4) || protocol == layers.IPProtocolIPv6 && sid == r.SID(srv6.IPv6) {
		return inner
	}
	return nil
}
