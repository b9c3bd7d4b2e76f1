package bench

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"sixlane.dev/sixlane/internal/cni"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/srv6"
)

const (
	mostNodes = 3
	uplink    = "eth0" // of a node, and of a pod
)

// rig is one variant's network: pod, node, router, node, pod. The underlay is the same for every variant of a case,
// but a chain has one node or three.
type rig struct {
	variant variant
	conditions
	podMTU  int
	routers []namespace
	tenancy tenancy
	nodes   []*node
	// stations are empty unless the variant has a lineup.
	stations []station
	// neighbor is a second pod on the client's node, and vpps are by node. Only the benchmark of VPP has them.
	neighbor pod
	vpps     []*vppNode
	closers
}

// pod is one end of the measured traffic.
type pod struct {
	namespace
	address netip.Addr
	// link is the interface that has the address, unless that is the uplink.
	link string
}

type node struct {
	namespace
	name   string
	number uint16
	// subnet and host make its addresses in the underlay.
	subnet, host uint16
	pod          pod
	// podMTU is the same under every encapsulation, and so may be less than the plan allows.
	podMTU int
	// The rest is empty unless the node runs Sixlane.
	plane       dataplane.DataPlane
	attacher    *cni.Attacher
	snapshot    plan.Snapshot
	result      plan.Result
	attachments []dataplane.Attachment
}

func (n *node) ipv4() netip.Prefix        { return prefixf("10.0.%d.%d/24", n.subnet, n.host) }
func (n *node) ipv6() netip.Prefix        { return prefixf("fd00:0:%d::%d/64", n.subnet, n.host) }
func (n *node) gatewayIPv4() netip.Prefix { return prefixf("10.0.%d.1/24", n.subnet) }
func (n *node) gatewayIPv6() netip.Prefix { return prefixf("fd00:0:%d::1/64", n.subnet) }
func (n *node) blockIPv4() netip.Prefix   { return prefixf("10.244.%d.0/24", n.number) }
func (n *node) blockIPv6() netip.Prefix   { return prefixf("fd00:244::%d:0/112", n.number) }
func (n *node) podGateway() netip.Prefix  { return prefixf("10.244.%d.1/24", n.number) }
func (n *node) routerPort() string        { return "to-" + n.name }
func (n *node) podName() string           { return benchNamespace + "/" + n.name }

func prefixf(format string, numbers ...any) netip.Prefix {
	return netip.MustParsePrefix(fmt.Sprintf(format, numbers...))
}

func newRig(v variant, c conditions) (*rig, error) {
	podMTU, err := srv6.PodMTU(c.underlayMTU(), config.Default().MaxSegments)
	if err != nil {
		return nil, err
	}
	if c.policed {
		v.serving = policedService
	}
	r, nodes := &rig{variant: v, conditions: c, podMTU: podMTU, routers: make([]namespace, 1)}, uint16(2)
	if c.backbone {
		r.routers = make([]namespace, backboneRouters)
	}
	if v.lineup != nil {
		r.podMTU, nodes = v.lineup.mtu(podMTU), uint16(v.lineup.nodes())
	}
	for number := uint16(1); number <= nodes; number++ {
		n := &node{name: fmt.Sprint("node", number), number: number, subnet: number, host: 2, podMTU: podMTU}
		if c.sameSubnet {
			n.subnet, n.host = 1, 1+number
		}
		r.nodes = append(r.nodes, n)
	}
	if err := r.build(); err != nil {
		return nil, errors.Join(fmt.Errorf("building %s: %w", v.name, err), r.Close())
	}
	return r, nil
}

// prepare gives a rig that carries traffic its Services, NetworkPolicies and waypoints, and checks the way across it.
func (r *rig) prepare(ctx context.Context, rules kubeProxyRules) error {
	switch p := r.variant.path; {
	case r.variant.lineup != nil:
		return nil
	case r.headendAlone:
		return r.steer(r.nodes[0], p.sids(0, false))
	case p != nil:
		if err := r.steerBothWays(); err != nil {
			return err
		}
	}
	if err := r.serve(ctx, rules); err != nil {
		return err
	}
	return r.checkJourney()
}

func (r *rig) client() pod { return r.nodes[0].pod }

func (r *rig) server() pod {
	if len(r.stations) > 0 {
		return *r.stations[len(r.stations)-1].pod
	}
	return r.nodes[1].pod
}

func (r *rig) peerOf(n *node) *node {
	if n == r.nodes[0] {
		return r.nodes[1]
	}
	return r.nodes[0]
}

func (r *rig) build() error {
	if err := r.createNamespaces(); err != nil {
		return err
	}
	if err := r.layUnderlay(); err != nil {
		return err
	}
	if err := r.variant.install(r); err != nil || r.variant.hasMemifs() {
		return err
	}
	if r.variant.lineup != nil {
		if err := r.equipFunctions(); err != nil {
			return err
		}
	}
	// TCP retries while neighbours are resolved, so that the tests start on a path that loses nothing.
	first, err := openStream(r.client(), r.server())
	if err != nil {
		return r.explain(err)
	}
	return first.Close()
}

func (r *rig) createNamespaces() (err error) {
	for i := range r.routers {
		err = errors.Join(err, r.createNamespace(&r.routers[i]))
	}
	for _, n := range r.nodes {
		err = errors.Join(err, r.createNamespace(&n.namespace), r.createNamespace(&n.pod.namespace))
	}
	if err != nil || r.variant.lineup == nil {
		return err
	}
	return r.createStations()
}

func (r *rig) createNamespace(n *namespace) (err error) {
	if *n, err = newNamespace(); err != nil {
		return err
	}
	r.add(*n)
	// A new namespace inherits the machine's rp_filter, which costs the kernel's variants a lookup per hop.
	return n.do(
		sysctl("ipv4/conf/all/rp_filter", "0"), sysctl("ipv4/conf/default/rp_filter", "0"),
		sysctl("ipv6/conf/default/accept_dad", "0"), bringUp("lo"),
	)
}

// podPort is the node's end of a pod's veth, in the variants that are the kernel's own.
const podPort = "veth0"

// plugPod gives a node's pod a veth, an address and a default route.
func (r *rig) plugPod(n *node) error {
	if err := n.do(sysctl("ipv4/ip_forward", "1"), addVeth(podPort, r.podMTU, n.pod.namespace, uplink), bringUp(podPort)); err != nil {
		return err
	}
	gateway := n.podGateway()
	n.pod.address = gateway.Addr().Next()
	return n.pod.do(bringUp(uplink, netip.PrefixFrom(n.pod.address, gateway.Bits())), addDefaultRoute(gateway.Addr()))
}
