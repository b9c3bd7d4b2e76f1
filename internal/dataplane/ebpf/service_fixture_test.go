package ebpf

// The Service that the tests imagine, and the means to see where its packets go.

import (
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"sixlane.dev/sixlane/internal/dataplane"
)

const (
	servicePort = 80
	backendPort = 8080
	// movedBy is how far below its own an ephemeral port moves.
	movedBy = 28232
)

func (f family) toService() flow { return flow{f.pod, f.clusterIP, 40000, servicePort} }

// balancedTo is the flow as a backend sees it.
func (c flow) balancedTo(backend netip.AddrPort) flow {
	return flow{c.from, backend.Addr(), c.fromPort - movedBy, backend.Port()}
}

func (c flow) target() netip.AddrPort { return netip.AddrPortFrom(c.to, c.toPort) }

// backends are pods of the other node.
func (f family) backends(count int) (all []netip.AddrPort) {
	for i := range count {
		address := f.remotePod
		for range i % 200 {
			address = address.Next()
		}
		all = append(all, netip.AddrPortFrom(address, uint16(backendPort+i/200)))
	}
	return all
}

// serving is the usual state with a Service for TCP and UDP.
func (f family) serving(backends ...netip.AddrPort) dataplane.State {
	return f.servingAs(dataplane.Service{Pool: dataplane.NewPool(backends, nil)})
}

func (f family) servingAs(service dataplane.Service) dataplane.State {
	state := usualState()
	state.Services = map[dataplane.Frontend]dataplane.Service{}
	for _, protocol := range []dataplane.Protocol{dataplane.TCP, dataplane.UDP} {
		state.Services[dataplane.Frontend{Address: f.toService().target(), Protocol: protocol}] = service
	}
	return state
}

// guarded isolates the first pod in each direction that has rules, even empty ones.
func guarded(state dataplane.State, ingress, egress dataplane.Rules) dataplane.State {
	var guard dataplane.Guard
	if ingress != nil {
		guard.Ingress = 1
	}
	if egress != nil {
		guard.Egress = 2
	}
	state.Firewall = dataplane.Firewall{
		Guards: map[dataplane.Leg]dataplane.Guard{podPort.leg(): guard}, Rules: map[dataplane.RulesID]dataplane.Rules{1: ingress, 2: egress},
	}
	return state
}

// flow reads the innermost addresses and ports of the frame that has left.
func (r result) flow() (c flow) {
	r.t.Helper()
	frame, first := r.frame[ethernetLength:], layers.LayerTypeIPv6
	if r.Outcome == bpfOutcomeTO_UNDERLAY || r.frame[12] == 0x86 && frame[6] == byte(layers.IPProtocolIPv6Routing) {
		frame = frame[40+8*(1+int(frame[41])):]
	}
	if frame[0]>>4 == 4 {
		first = layers.LayerTypeIPv4
	}
	decoded := gopacket.NewPacket(frame, first, gopacket.Default)
	if decoded.TransportLayer() == nil {
		r.t.Fatalf("%s left no TCP or UDP packet: %s", r, decoded)
	}
	addresses, ports := decoded.NetworkLayer().NetworkFlow(), decoded.TransportLayer().TransportFlow()
	c.from, _ = netip.AddrFromSlice(addresses.Src().Raw())
	c.to, _ = netip.AddrFromSlice(addresses.Dst().Raw())
	port := func(end gopacket.Endpoint) uint16 { return uint16(end.Raw()[0])<<8 | uint16(end.Raw()[1]) }
	c.fromPort, c.toPort = port(ports.Src()), port(ports.Dst())
	return c
}

// backendOf sends a packet that must enter the tunnel.
func (n *node) backendOf(p packet) netip.AddrPort {
	n.t.Helper()
	r := n.run(n.fromPod(p))
	if r.action != actionRedirect {
		n.t.Fatalf("the program returned %d", r.action)
	}
	return r.flow().target()
}

// takeEveryPort opens direct connections from all the ports that the usual Service flow would try.
func (n *node) takeEveryPort(f family) {
	const attempts, stride, firstMoved = 32, 4099, 32768 - movedBy
	direct := f.toService().balancedTo(f.backends(1)[0])
	for i := range attempts {
		n.run(n.fromPod(direct.port(firstMoved + (int(direct.fromPort)-firstMoved+i*stride)%movedBy).tcp(syn)))
	}
}

// age makes all learned entries older.
func (n *node) age(ticks uint32) {
	n.t.Helper()
	for name := range learned {
		table, aged := n.pins.maps[name], map[bpfTuple]bpfFlow{}
		must(n.t, eachEntry(table, func(key bpfTuple, flow bpfFlow) {
			flow.Seen -= ticks
			aged[key] = flow
		}))
		for key, flow := range aged {
			must(n.t, table.Put(key, flow))
		}
	}
}

// lose deletes the learned entries of one kind, as eviction would.
func (n *node) lose(kind bpfFlowKind) {
	n.t.Helper()
	for name := range learned {
		var lost []bpfTuple
		must(n.t, eachEntry(n.pins.maps[name], func(key bpfTuple, flow bpfFlow) {
			if flow.Kind == kind {
				lost = append(lost, key)
			}
		}))
		for _, key := range lost {
			must(n.t, n.pins.maps[name].Delete(key))
		}
	}
}
