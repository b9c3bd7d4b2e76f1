package bench

import (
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
	underlayMTU = 1500
	mostNodes   = 3
	uplink      = "eth0" // of a node, and of a pod
)

// rig is one variant's network: pod, node, router, node, pod. The underlay is the same for every variant, but a
// chain has one node or three.
type rig struct {
	variant variant
	podMTU  int
	router  namespace
	tenancy tenancy
	nodes   []*node
	// stations are empty unless the variant has a lineup.
	stations []station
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
	pod    pod
	// The rest is empty unless the node runs Sixlane.
	plane       dataplane.DataPlane
	attacher    *cni.Attacher
	snapshot    plan.Snapshot
	result      plan.Result
	attachments []dataplane.Attachment
}

func (n *node) ipv4() netip.Prefix        { return n.prefix("10.0.%d.2/24") }
func (n *node) ipv6() netip.Prefix        { return n.prefix("fd00:0:%d::2/64") }
func (n *node) gatewayIPv4() netip.Prefix { return n.prefix("10.0.%d.1/24") }
func (n *node) gatewayIPv6() netip.Prefix { return n.prefix("fd00:0:%d::1/64") }
func (n *node) blockIPv4() netip.Prefix   { return n.prefix("10.244.%d.0/24") }
func (n *node) blockIPv6() netip.Prefix   { return n.prefix("fd00:244::%d:0/112") }
func (n *node) podGateway() netip.Prefix  { return n.prefix("10.244.%d.1/24") }
func (n *node) routerPort() string        { return "to-" + n.name }
func (n *node) podName() string           { return benchNamespace + "/" + n.name }

func (n *node) prefix(format string) netip.Prefix {
	return netip.MustParsePrefix(fmt.Sprintf(format, n.number))
}

func newRig(v variant) (*rig, error) {
	podMTU, err := srv6.PodMTU(underlayMTU, config.Default().MaxSegments)
	if err != nil {
		return nil, err
	}
	r, nodes := &rig{variant: v, podMTU: podMTU}, 2
	if v.lineup != nil {
		r.podMTU, nodes = v.lineup.mtu(podMTU), v.lineup.nodes()
	}
	for i := range nodes {
		r.nodes = append(r.nodes, &node{name: fmt.Sprint("node", i+1), number: uint16(i + 1)})
	}
	if err := r.build(); err != nil {
		return nil, errors.Join(fmt.Errorf("building %s: %w", v.name, err), r.Close())
	}
	return r, nil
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
	if err := r.router.do(sysctl("ipv4/ip_forward", "1"), sysctl("ipv6/conf/all/forwarding", "1")); err != nil {
		return err
	}
	for _, n := range r.nodes {
		if err := r.connect(n); err != nil {
			return err
		}
	}
	if err := r.variant.install(r); err != nil {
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

func (r *rig) createNamespaces() error {
	err := r.createNamespace(&r.router)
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

func (r *rig) connect(n *node) error {
	if err := r.router.do(
		addVeth(n.routerPort(), underlayMTU, n.namespace, uplink),
		bringUp(n.routerPort(), n.gatewayIPv4(), n.gatewayIPv6()),
	); err != nil {
		return err
	}
	return n.do(bringUp(uplink, n.ipv4(), n.ipv6()), addDefaultRoute(n.gatewayIPv4().Addr()), addDefaultRoute(n.gatewayIPv6().Addr()))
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
