package ebpf

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/testenv"
	"sixlane.dev/sixlane/internal/trace"
)

var (
	thisNode4, peerNode4, stranger4 = addr("198.51.100.11"), addr("203.0.113.12"), addr("203.0.113.99")
	gateway4                        = addr("198.51.100.254")
)

const vxlanPort = 4790

// overlay is one of the other tunnels, over one family.
type overlay struct {
	tunnel                        v1alpha1.Tunnel
	here, there, stranger, router netip.Addr
}

var (
	ipip     = overlay{v1alpha1.TunnelIPIP, thisNode4, peerNode4, stranger4, gateway4}
	vxlan4   = overlay{v1alpha1.TunnelVXLAN, thisNode4, peerNode4, stranger4, gateway4}
	vxlan6   = overlay{v1alpha1.TunnelVXLAN, thisNode, peerNode, stranger, gateway}
	overlays = []overlay{ipip, vxlan4, vxlan6}
)

// apply makes it the way to the other node, on every network.
func (o overlay) apply(state dataplane.State) dataplane.State {
	state.Node.IPv4, state.Domain = thisNode4, append(state.Domain, netip.PrefixFrom(thisNode4, 32), netip.PrefixFrom(peerNode4, 32))
	state.Node.Accepts = dataplane.Accepts{IPIP: o.tunnel == v1alpha1.TunnelIPIP, Native: o.tunnel == v1alpha1.TunnelNone}
	if o.tunnel == v1alpha1.TunnelVXLAN {
		state.Node.Accepts.VXLANPort = vxlanPort
	}
	for _, f := range families {
		route := f.routeToPeer(false)
		route.Carrier = dataplane.Carrier{Tunnel: o.tunnel, To: o.there, Port: vxlanPort}
		state.Routes[f.peerBlock], state.TenantRoutes[tenant][f.peerBlock] = route, route
	}
	return state
}

// wrap builds RFC 2003 §3.1's header, or RFC 7348 §5's with no UDP checksum.
func (o overlay) wrap(inner packet, from, to netip.Addr, network dataplane.Network, sourcePort uint16) packet {
	outer := inner.inside(from, to)
	if outer.id = 0; o.tunnel == v1alpha1.TunnelVXLAN {
		frame := inner.frame(stackMAC)
		frame[11] = 2
		outer.next, outer.body = layers.IPProtocolUDP, serialize(&layers.VXLAN{ValidIDFlag: true, VNI: uint32(network)}, gopacket.Payload(frame))
		header, _ := binary.Append(nil, binary.BigEndian, []uint16{sourcePort, vxlanPort, uint16(8 + len(outer.body)), 0})
		outer.body = slices.Concat(header, outer.body)
	}
	return outer
}

func (o overlay) fromPeer(inner packet) packet { return o.wrap(inner, o.there, o.here, 0, 50000) }
func (o overlay) toPeer(inner packet) packet   { return o.wrap(inner, o.here, o.there, 0, 50000) }

// carries takes the flow label and the source port as they come, and returns the port.
func (o overlay) carries(r result, inner packet, network dataplane.Network) uint16 {
	r.t.Helper()
	port := binary.BigEndian.Uint16(r.frame[ethernetLength+len(raw(o.here, o.there, 0, nil).bytes()):])
	r.leaves(bpfOutcomeTO_UNDERLAY, uplink.Index, o.wrap(inner, o.here, o.there, network, port).withLabel(r.label()).frame([6]byte(r.sent)))
	r.goesBy(o.router)
	return port
}

func (r result) goesBy(router netip.Addr) {
	r.t.Helper()
	if hop := netip.AddrFrom16(r.NextHop.Bytes).Unmap(); hop != router {
		r.t.Errorf("the next hop is %s, want %s", hop, router)
	}
}

func underEach(t *testing.T, some []overlay, test func(*testing.T, *node, overlay, family)) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		for _, o := range some {
			n.subtest(t, fmt.Sprint(o.tunnel, " to ", o.there), func(t *testing.T, n *node) {
				n.apply(o.apply(usualState()))
				test(t, n, o, f)
			})
		}
	})
}

func TestOverlaysCarryPacketsBothWays(t *testing.T) {
	underEach(t, overlays, func(t *testing.T, n *node, o overlay, f family) {
		const expedited = 46<<2 | ect0
		out, in := f.outbound().udpOfSize(podMTU).withClass(expedited), f.inbound().tcp(ack).withClass(expedited)
		o.carries(n.send(n.fromPod(out)), out.forwarded(), 0)
		n.send(n.fromUplink(o.fromPeer(in))).reaches(podPort, in.forwarded())
		n.send(n.fromUplink(o.fromPeer(in).withClass(congested))).reaches(podPort, in.forwarded().withClass(expedited|congested))
		n.send(n.fromUplink(f.fromPeer(in))).reaches(podPort, in.forwarded()) // from a node that has not heard of the change yet

		own := between(f.node, f.remotePod).udp()
		o.carries(n.send(n.fromStack(own)), own, 0)
		got := n.wantTrace(question(f.outbound(), "tcp", 0), trace.VerdictEncapsulate, "").Encapsulation
		if got.Tunnel != o.tunnel || got.Source != o.here || got.Destination != o.there || got.NextHop != o.router ||
			got.Overhead != len(o.toPeer(out).bytes())-podMTU {
			t.Errorf("a trace shows %+v", got)
		}
	})
}

func TestVXLANKeepsNetworksAndFlowsApart(t *testing.T) {
	underEach(t, []overlay{vxlan4, vxlan6}, func(t *testing.T, n *node, o overlay, f family) {
		out, in := f.outbound().udp(), f.inbound().udp()
		o.carries(n.send(n.at(tenantPort, out.frame(tenantPort.mac))), out.forwarded(), tenant)
		n.send(n.fromUplink(o.wrap(in, o.there, o.here, tenant, 1))).reaches(tenantPort, in.forwarded())
		n.send(n.fromUplink(o.wrap(in, o.there, o.here, tenant+1, 1))).counts("NoSuchPod")
		n.send(n.fromUplink(o.wrap(in, o.there, o.here, 1<<16|tenant, 1))).counts("UnknownVNI")

		const flows = 32
		ports := map[uint16]bool{}
		for i := range 2 * flows {
			sent := f.outbound().port(1000 + i%flows).udpWith(filler(i))
			port := o.carries(n.send(n.fromPod(sent)), sent.forwarded(), 0)
			if ports[port] = true; port < 49152 {
				t.Errorf("the source port is %d", port)
			}
		}
		if len(ports) > flows || len(ports) < flows-2 {
			t.Errorf("%d flows took %d source ports", flows, len(ports))
		}
	})
}

func TestOverlaysTakeOnlyWhatIsTheirs(t *testing.T) {
	underEach(t, overlays, func(_ *testing.T, n *node, o overlay, f family) {
		in := f.inbound().udpOfSize(200)
		n.send(n.fromUplink(o.wrap(in, o.stranger, o.here, 0, 1))).counts("OutsideDomain")
		n.send(n.fromUplink(o.fromPeer(in).fragment(1, 0, 128))).counts("FragmentedTunnel")
		frame := o.fromPeer(in).frame(uplink.mac)
		n.send(n.at(uplink, frame[:len(frame)-1])).counts("Malformed")
		if o.tunnel == v1alpha1.TunnelVXLAN {
			n.send(n.at(uplink, patched(frame, len(frame)-200-2, 0x08, 0x06))).counts("NotIP")
		}
		for _, others := range []packet{
			o.wrap(in, o.there, o.stranger, 0, 1), flow{o.there, o.here, vxlanPort, vxlanPort + 1}.udpOfSize(200), echoRequest(o.there, o.here, 1), in,
		} {
			n.send(n.fromUplink(others)).passesUntouched()
		}

		state := o.apply(usualState())
		state.Node.Accepts = dataplane.Accepts{Native: true}
		n.apply(state)
		n.send(n.fromUplink(o.fromPeer(in))).passesUntouched()
	})
}

// Masqueraded, these would come from a member of the domain.
func TestAPodCannotSendANodeATunnel(t *testing.T) {
	underEach(t, overlays, func(_ *testing.T, n *node, o overlay, f family) {
		own := ipv4
		if o.here.Is6() {
			own = ipv6
		}
		n.send(n.fromPod(o.wrap(f.inbound().udp(), own.pod, o.there, tenant, 1))).counts("PodEntersDomain")
		elsewhere := o.wrap(f.inbound().udp(), own.pod, own.outside, tenant, 1)
		n.wantInStack(n.send(n.fromPod(elsewhere)), bpfOutcomeSTACK_OUTSIDE, elsewhere)
	})
}

// RFC 2003 §4.1, RFC 4213 §3.4
func TestTooBigIsRelayedFromAnOverlay(t *testing.T) {
	underEach(t, overlays, func(_ *testing.T, n *node, o overlay, f family) {
		sent := f.outbound().udpOfSize(podMTU)
		says := func(outer packet) arrival {
			return n.fromUplink(tooBig(o.stranger, o.here, 1300+len(outer.bytes())-podMTU, outer.bytes()[:576-28]))
		}
		n.send(says(o.toPeer(sent))).reaches(podPort, senderLearns(1300, sent).forwarded())
		if o.tunnel == v1alpha1.TunnelVXLAN {
			n.send(says(o.wrap(sent, o.here, o.there, tenant, 1))).reaches(tenantPort, senderLearns(1300, sent).forwarded())
		}
		n.send(says(o.fromPeer(sent))).passesUntouched()
		n.send(says(o.toPeer(between(f.outside, f.remotePod).udpOfSize(podMTU)))).passesUntouched()
		n.send(says(between(o.here, o.there).udpOfSize(podMTU + 50))).passesUntouched()
	})
}

func TestWithNoEncapsulation(t *testing.T) {
	inBothFamilies(t, func(t *testing.T, n *node, f family) {
		o := overlay{v1alpha1.TunnelNone, thisNode, peerNode, stranger, gateway}
		if f.pod.Is4() {
			o = overlay{v1alpha1.TunnelNone, thisNode4, peerNode4, stranger4, gateway4}
		}
		n.apply(o.apply(usualState()))
		out, in := f.outbound().udp(), f.inbound().udp()
		r := n.send(n.fromPod(out))
		r.leaves(bpfOutcomeTO_UNDERLAY_BARE, uplink.Index, out.forwarded().frame(podPort.mac))
		r.goesBy(o.router)
		n.send(n.fromUplink(in)).reaches(podPort, in.forwarded())
		n.send(n.fromUplink(between(f.outside, f.pod).udp())).passesUntouched()
		if got := n.wantTrace(question(f.outbound(), "tcp", 0), trace.VerdictForward, "").Encapsulation; got.NextHop != o.router {
			t.Errorf("a trace shows %+v", got)
		}

		n.apply(o.apply(guarded(usualState(), dataplane.Rules{}, dataplane.Rules{})))
		n.send(n.fromUplink(f.inbound().port(1).udp())).counts("IngressDenied")
		// Within a subnet too, an SR policy has its way.
		n.apply(o.apply(steered(through(waypoint(0)))))
		n.send(n.fromPod(out)).entersUnderlayAs(out.forwarded().encaps(thisNode, waypoint(0), peerNode, f.peerSID))
	})
}

// A pod's own VXLAN device marks its packets as encapsulated, which a test run cannot.
func TestAPodsOwnTunnelFitsInEachOfOurs(t *testing.T) {
	underEach(t, overlays, func(t *testing.T, n *node, o overlay, f family) {
		underlay := n.farEnd(uplink)
		testenv.SetSysctl(t, "ipv6/conf/pod-far/disable_ipv6", "0")
		testenv.IP(t, fmt.Sprintf(`link add own up type vxlan id 1 dstport 9999 local %s remote %s dev pod-far udpcsum
			address replace %[1]s dev pod-far nodad
			route replace %[2]s dev pod-far
			neighbour replace %[2]s dev pod-far lladdr %[3]s
			address add 192.0.2.1/24 dev own
			neighbour add 192.0.2.2 dev own lladdr 02:00:00:00:00:02`, f.pod, f.remotePod, net.HardwareAddr(podPort.mac[:])))
		defer testenv.IP(t, "link delete own")
		socket, err := net.Dial("udp", "192.0.2.2:9")
		must(t, err)
		defer socket.Close()
		_, err = socket.Write(filler(100))
		must(t, err)

		frame, err := awaitEnding(underlay, filler(100))
		must(t, err)
		overhead := len(o.toPeer(f.outbound().udp()).bytes()) - len(f.outbound().udp().bytes())
		outerFrom, outerTo := addressesOf(frame)
		innerFrom, innerTo := addressesOf(slices.Concat(f.outbound().udp().frame(stackMAC)[:ethernetLength], frame[ethernetLength+overhead:]))
		if outerFrom != o.here || outerTo != o.there || innerFrom != f.pod || innerTo != f.remotePod {
			t.Errorf("got %s to %s, around %s to %s", outerFrom, outerTo, innerFrom, innerTo)
		}
	})
}
