package ebpf

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/cilium/ebpf"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/srv6"
	"sixlane.dev/sixlane/internal/trace"
)

// skbContext is as much of struct __sk_buff as a test run may set and we need.
type skbContext struct {
	_              [2]uint32
	Mark           uint32
	_              [6]uint32
	IngressIfindex uint32 // 0 makes it a dry run
	Ifindex        uint32
	_              [33]uint32
	GSOSize        uint32
	_              [3]uint32
}

// longestTestFrame is about what the kernel will run a program on: a page, less its own overhead.
const longestTestFrame = 3000

// ownMark is OWN_MARK in sixlane.c.
const ownMark = 0x5f00

// Trace implements dataplane.DataPlane. It runs the very programs that are attached, on the live tables.
func (d *DataPlane) Trace(packet trace.Packet) (trace.Result, error) {
	if d.door.Index == 0 {
		return trace.Result{}, errors.New("the data plane is not set up yet")
	}
	if _, err := packet.HeaderLength(); err != nil {
		return trace.Result{}, err
	}
	// The programs ask only whether a packet fits the MTU, so a shorter one can stand in. They measure a GSO packet by
	// its segment size, which makes a short one too big. Only pods' programs ask: the stack has its own check.
	sample := packet
	sample.Size = min(packet.Size, longestTestFrame)
	program, ifindex, frame, err := d.entrance(sample)
	if err != nil {
		return trace.Result{}, err
	}
	context := skbContext{Ifindex: uint32(ifindex)}
	if packet.FromNode {
		context.Mark = ownMark
	}
	mtu := cmp.Or(d.state.Chains.Proxies[packet.Proxy].MTU, d.state.Node.MTU)
	if packet.Size > mtu && (program == d.objects.FromPod || program == d.objects.FromChain) {
		context.GSOSize = uint32(packet.Size)
	}

	finding, output, err := d.dryRun(program, frame, context)
	if err != nil {
		return trace.Result{}, fmt.Errorf("running %s: %w", program, err)
	}
	decision := finding.Decision
	if why, stays := d.staysInStack(packet); stays && program == d.objects.FromStack {
		decision.Outcome = why
	}
	meaning := outcomes[decision.Outcome]
	result := trace.Result{
		Packet: packet, Verdict: meaning.verdict, Reason: meaning.reason, Explanation: meaning.explanation, MTU: mtu,
		Way: int(finding.Way),
	}
	if finding.Neighbor != (bpfAddr{}) {
		result.Neighbor = netip.AddrFrom16(finding.Neighbor.Bytes)
	}
	if finding.BackendPort != 0 {
		backend := netip.AddrPortFrom(netip.AddrFrom16(finding.Backend.Bytes).Unmap(), networkOrder(finding.BackendPort))
		result.Service = &trace.Service{Backend: backend}
	}
	if matches := d.tables.matches.wanted[finding.Matches]; matches != nil {
		match := matches.List[finding.Match]
		result.Lane = &trace.Lane{Name: match.Lane, Color: match.Color, Reply: match.Reply}
	}
	if meaning.verdict != trace.VerdictEncapsulate && meaning.verdict != trace.VerdictForward {
		return result, nil
	}

	uplink, err := net.InterfaceByIndex(int(decision.Ifindex))
	if err != nil {
		return trace.Result{}, err
	}
	if result.Encapsulation = trace.NoEncapsulation(); meaning.verdict == trace.VerdictEncapsulate {
		result.Encapsulation = trace.ReadEncapsulation(output)
	}
	result.Encapsulation.Interface, result.Encapsulation.NextHop = uplink.Name, netip.AddrFrom16(decision.NextHop.Bytes).Unmap()
	return result, nil
}

// entrance says where a packet would reach the data plane, and in what frame: at its pod's veth, or else from the stack
// or, on a tenant network, from a tunnel.
func (d *DataPlane) entrance(packet trace.Packet) (program *ebpf.Program, ifindex int, frame []byte, err error) {
	if packet.Proxy.IsValid() {
		proxy := d.state.Chains.Proxies[packet.Proxy]
		if proxy.Link.Index == 0 {
			return nil, 0, nil, fmt.Errorf("no pod of this node has an interface with the SID %s", packet.Proxy)
		}
		return d.objects.FromChain, proxy.Link.Index, packet.Frame(proxy.Source), nil
	}
	network, found := d.state.NetworkOf(packet.Network)
	if !found {
		return nil, 0, nil, fmt.Errorf("this node has no pod on Network %s", packet.Network)
	}
	if a, local := d.state.Holder(network, packet.Source); local {
		return d.objects.FromPod, cmp.Or(a.AfterShaper.Index, a.Link.Index), packet.Frame(a.MAC), nil
	}
	if network == dataplane.DefaultNetwork {
		return d.objects.FromStack, d.door.PeerIndex, packet.Frame([6]byte{}), nil
	}
	node := d.state.Node
	uplink, err := net.InterfaceByIndex(node.Uplinks[0].Index)
	if err != nil {
		return nil, 0, nil, err
	}
	if !node.Address.IsValid() {
		own := netip.AddrPortFrom(node.IPv4, node.Accepts.VXLANPort)
		return d.objects.FromUplink, uplink.Index, packet.InVXLAN([6]byte(uplink.HardwareAddr), own, uint32(network)), nil
	}
	sid := node.Locator.TenantSID(uint16(network), srv6.FamilyOf(packet.Source))
	return d.objects.FromUplink, uplink.Index, packet.Tunnelled([6]byte(uplink.HardwareAddr), node.Address, sid), nil
}

// staysInStack says whether the node's own packet would never come to the data plane as it is, and why.
func (d *DataPlane) staysInStack(packet trace.Packet) (why bpfOutcome, stays bool) {
	_, route, routed := d.state.Routes.Lookup(packet.Destination)
	switch {
	case slices.Contains(d.state.Stack.Addresses, packet.Destination):
		return bpfOutcomeSTACK_NODE, true
	case !routed || route.Kind == dataplane.RouteForbidden:
		return bpfOutcomeSTACK_OUTSIDE, true
	}
	return bpfOutcomeSTACK_TOO_BIG, packet.Size > d.state.Node.MTU
}

// dryRun returns what a program decides for a frame, and the frame as the program leaves it.
func (d *DataPlane) dryRun(program *ebpf.Program, frame []byte, context skbContext) (bpfFinding, []byte, error) {
	const roomToGrow = 1024
	run := ebpf.RunOptions{Data: frame, DataOut: make([]byte, len(frame)+roomToGrow), Context: context}
	var finding bpfFinding
	if err := d.objects.DryRun.Put(uint32(0), &finding); err != nil {
		return finding, nil, err
	}
	if _, err := program.Run(&run); err != nil {
		return finding, nil, err
	}
	err := d.objects.DryRun.Lookup(uint32(0), &finding)
	return finding, run.DataOut, err
}
