package speaker

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/srv6"
)

// The scripted peer as a provider edge router: RFC 4364 §4.3.4, RFC 4659 §3.2, RFC 8950 §3 and RFC 9252.

const (
	vpnIPv4, vpnIPv6 = "0001 80", "0002 80"

	capVPN          = "01 04 0001 00 80" + "01 04 0002 00 80" + "05 06 0001 0080 0002"
	capVPNGraceful  = "40 0a 0078 0001 80 00 0002 80 00"
	capVPNRestarted = "40 0a 8078 0001 80 80 0002 80 80"

	// The distinguisher 192.0.2.2:258, and the targets 64512:100 and 64512:200.
	distinguisherHex = "0001 c0000202 0102"
	blueHex, redHex  = "00 02 fc00 00000064", "00 02 fc00 000000c8"

	// A block of 32 bits, a node of 16 and a function of 16, which is transposed: a6a7 in sid1.
	usualStructure = "20 10 10 00 10 30"
	sid1Transposed = "fca1 a2a3 a4a5 0000 a8a9 aaab acad aeaf"
	sid1Label      = "a6a7 01"
)

const distinguisher, blue, red bgp.Assigned = 0x0001_c0000202_0102, 0xfc00_00000064, 0xfc00_000000c8

var (
	edge         = script{from: peerA, asn: ourASN, capabilities: capVPN}
	gracefulEdge = script{from: peerA, asn: ourASN, capabilities: capVPN + capVPNGraceful}

	usualSID = prefixSID(l3Of(sidInformation(sid1Transposed, structureOf(usualStructure))))
)

func vpnPeer(address netip.Addr) bgp.Peer {
	peer := passive(address)
	peer.VPN = true
	return peer
}

func importing(targets ...bgp.Assigned) bgp.Config {
	config := configOf(vpnPeer(peerA), vpnPeer(peerB))
	config.ImportTargets = targets
	return config
}

func vpnNextHop(family string) string { return family + "18 0000000000000000" + endpointHex + "00" }

func vpnReach(family, nlri string) string { return "90 0e" + sized(vpnNextHop(family)+nlri) }

// hostNLRI is for the nth address of 10.0.0.0/8.
func hostNLRI(label string, n int) string {
	return "78" + label + distinguisherHex + fmt.Sprintf("0a%06x", n)
}

func communities(values string) string { return "d0 10" + sized(values) }

func prefixSID(tlvs string) string { return "d0 28" + sized(tlvs) }

func l3Of(subTLVs string) string { return "05" + sized("00"+subTLVs) }

// sidInformation is for End.DT4.
func sidInformation(sid, subSubTLVs string) string {
	return "01" + sized("00"+sid+"00 0013 00"+subSubTLVs)
}

func structureOf(lengths string) string { return "01" + sized(lengths) }

func announceHosts(targets string, hosts ...int) []byte {
	var nlri strings.Builder
	for _, n := range hosts {
		nlri.WriteString(hostNLRI(sid1Label, n))
	}
	return update(internal + vpnReach(vpnIPv4, nlri.String()) + communities(targets) + usualSID)
}

func withdrawHost(n int) []byte { return update(unreach(vpnIPv4, hostNLRI("800000", n))) }

// hostRoute is what announceHosts sends for blue, without Via.
func hostRoute(n int) *bgp.VPNRoute {
	return &bgp.VPNRoute{
		Prefix: netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)}), 32), Distinguisher: distinguisher,
		VPNPath: &bgp.VPNPath{
			NextHop: endpoint, Targets: []bgp.Assigned{blue},
			SID: sid1, Behavior: srv6.EndDT4, Structure: bgp.Structure{Block: 32, Node: 16, Function: 16},
		},
	}
}

func (r *rig) hosts() (hosts []int) {
	for _, route := range r.RIB().VPNRoutes {
		octets := route.Prefix.Addr().As16()
		hosts = append(hosts, int(octets[14])<<8|int(octets[15]))
	}
	return hosts
}

func (r *rig) awaitHosts(want ...int) {
	r.t.Helper()
	r.await(fmt.Sprint("the RIB has the VPN routes ", want), func() bool { return slices.Equal(r.hosts(), want) })
}
