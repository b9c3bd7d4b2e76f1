package bench

import (
	"errors"
	"fmt"
	"net/netip"

	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/srv6"
)

const (
	underlayMTU = 1500
	uplink      = "eth0" // of a node, and of a pod
)

// rig is one variant's network: pod, node, router, node, pod. The underlay is the same for every variant.
type rig struct {
	variant variant
	podMTU  int
	router  namespace
	nodes   [2]*node
	closers
}

// pod is one end of the measured traffic.
type pod struct {
	namespace
	address netip.Addr
}

type node struct {
	namespace
	name   string
	number uint16
	pod    pod
	// The rest is empty unless the node runs Sixlane.
	plane       dataplane.DataPlane
	snapshot    plan.Snapshot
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
	r := &rig{variant: v, podMTU: podMTU, nodes: [2]*node{{name: "node1", number: 1}, {name: "node2", number: 2}}}
	if err := r.build(); err != nil {
		return nil, errors.Join(fmt.Errorf("building %s: %w", v.name, err), r.Close())
	}
	return r, nil
}

func (r *rig) client() pod { return r.nodes[0].pod }
func (r *rig) server() pod { return r.nodes[1].pod }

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
	// TCP retries while neighbours are resolved, so that the tests start on a path that loses nothing.
	first, err := openStream(r.client(), r.server())
	if err != nil {
		return err
	}
	return first.Close()
}

func (r *rig) createNamespaces() (err error) {
	a, b := r.nodes[0], r.nodes[1]
	for _, n := range []*namespace{&r.router, &a.namespace, &a.pod.namespace, &b.namespace, &b.pod.namespace} {
		if *n, err = newNamespace(); err != nil {
			return err
		}
		r.add(*n)
		// A new namespace inherits the machine's rp_filter, which costs the kernel's variants a lookup per hop.
		if err := n.do(
			sysctl("ipv4/conf/all/rp_filter", "0"), sysctl("ipv4/conf/default/rp_filter", "0"),
			sysctl("ipv6/conf/default/accept_dad", "0"), bringUp("lo"),
		); err != nil {
			return err
		}
	}
	return nil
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
