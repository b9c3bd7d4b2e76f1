package bench

import (
	"errors"
	"net/netip"
	"path/filepath"

	current "github.com/containernetworking/cni/pkg/types/100"
	"go4.org/netipx"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cni"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/dataplane/ebpf"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/ipam"
	"sixlane.dev/sixlane/internal/nodeapi"
	"sixlane.dev/sixlane/internal/plan"
	"sixlane.dev/sixlane/internal/srv6"
)

var serviceRanges = []netip.Prefix{netip.MustParsePrefix("10.96.0.0/16"), netip.MustParsePrefix("fd00:96::/112")}

func installSixlane(r *rig) error { return r.runSixlane(config.Default()) }

func installRoutableSixlane(r *rig) error {
	values := config.Default()
	values.Locators.Routable = true
	if err := r.routeLocators(values); err != nil {
		return err
	}
	return r.runSixlane(values)
}

func (r *rig) routeLocators(values config.Config) (err error) {
	for _, n := range r.nodes {
		err = errors.Join(err, r.routeToNode(n.locator(values).Prefix, n))
	}
	return err
}

// runSixlane stands in for Kubernetes alone. The plan, the data plane and the attachment are the agent's own.
func (r *rig) runSixlane(values config.Config) error {
	var cluster []plan.SRNode
	for _, n := range r.nodes {
		srNode := n.allocation(values)
		first, err := n.plan(values, []plan.SRNode{srNode}, nil)
		if err != nil {
			return err
		}
		srNode.Spec.DataPlanes = []v1alpha1.DataPlane{first.Served}
		cluster = append(cluster, srNode)
	}
	r.tenancy = r.newTenancy(values)
	for _, n := range r.nodes {
		result, err := n.plan(values, cluster, r.tenancy.networks)
		if err != nil {
			return err
		}
		options, err := r.newStorage(values.Limits)
		if err != nil {
			return err
		}
		if err := n.do(func() error { return r.program(n, options, result) }); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) locator(values config.Config) srv6.Locator {
	return srv6.NewLocator(values.Locators.Block, values.Locators.FirstNode+n.number)
}

// allocation is the SRNode that the controller would make for a new node.
func (n *node) allocation(values config.Config) plan.SRNode {
	return plan.SRNode{Name: n.name, Spec: v1alpha1.SRNodeSpec{
		PodBlocks:  []v1alpha1.CIDR{v1alpha1.CIDR(n.blockIPv4().String()), v1alpha1.CIDR(n.blockIPv6().String())},
		DataPlanes: []v1alpha1.DataPlane{{Name: v1alpha1.DataPlaneEBPF, Locator: v1alpha1.CIDR(n.locator(values).String())}},
	}}
}

func (n *node) plan(values config.Config, cluster []plan.SRNode, tenants []plan.Tenant) (plan.Result, error) {
	var interfaces []plan.Interface
	if err := n.do(func() (err error) { interfaces, err = host.Interfaces(); return err }); err != nil {
		return plan.Result{}, err
	}
	self := plan.Node{Name: n.name, Addresses: []netip.Addr{n.ipv6().Addr(), n.ipv4().Addr()}}
	underlay, problem := plan.ChooseUnderlay(values, self, interfaces, netip.Addr{})
	if problem != nil {
		return plan.Result{}, problem
	}
	n.snapshot = plan.Snapshot{Config: values, Node: self, SRNodes: cluster, Tenants: tenants, ServiceRanges: serviceRanges, Underlay: underlay}
	result, problem := new(plan.Planner).Plan(n.snapshot)
	if problem != nil {
		return plan.Result{}, problem
	}
	return result, nil
}

// newStorage gives a node its own places for pins and leases.
func (r *rig) newStorage(limits config.Limits) (ebpf.Options, error) {
	pins, err := newFileSystem("bpf")
	if err != nil {
		return ebpf.Options{}, err
	}
	r.add(pins)
	state, err := newFileSystem("tmpfs")
	if err != nil {
		return ebpf.Options{}, err
	}
	r.add(state)
	return ebpf.Options{PinDir: filepath.Join(pathOf(pins), "sixlane"), StateDir: pathOf(state), Limits: limits}, nil
}

// program applies a plan and attaches the pod. It runs in the node's namespace.
func (r *rig) program(n *node, options ebpf.Options, result plan.Result) error {
	plane, err := ebpf.Open(options)
	if err != nil {
		return err
	}
	r.add(plane)
	n.plane = plane

	pool, err := ipam.Open(options.StateDir)
	if err != nil {
		return err
	}
	n.result = result
	if n.attacher, err = cni.NewAttacher(pool, n.apply); err != nil {
		return err
	}
	grants := r.tenancy.grants[n]
	attached, err := n.attach(n.name, n.pod.namespace, grants...)
	if err != nil {
		return err
	} else if len(grants) > 0 {
		return n.useTenant(grants[0], r.variant.tenants)
	}
	n.pod.address, err = ipv4Of(attached)
	return err
}

// apply plans again only for a chain, whose plan depends on the pods' interfaces.
func (n *node) apply() error {
	if len(n.snapshot.Wirings) > 0 {
		n.snapshot.Plugs = n.attacher.Plugs()
		result, problem := new(plan.Planner).Plan(n.snapshot)
		if problem != nil {
			return problem
		}
		n.result = result
	}
	n.attachments = n.attacher.Attachments()
	n.result.State.Attachments = n.attachments
	return n.plane.Apply(n.result.State)
}

func (n *node) terms() cni.Terms {
	terms := cni.TermsOf(&n.result)
	terms.MTU = n.podMTU
	return terms
}

func (n *node) attach(name string, netns namespace, grants ...cni.Grant) (*current.Result, error) {
	sandbox := nodeapi.Sandbox{Configuration: "sixlane", ContainerID: name, Interface: uplink, Netns: pathOf(netns.File), Pod: benchNamespace + "/" + name}
	return n.attacher.Add(sandbox, netns.File, n.terms(), grants...)
}

func ipv4Of(attached *current.Result) (netip.Addr, error) {
	for _, ip := range attached.IPs {
		if address, _ := netipx.FromStdIP(ip.Address.IP); address.Is4() {
			return address, nil
		}
	}
	return netip.Addr{}, errors.New("the pod got no IPv4 address")
}
