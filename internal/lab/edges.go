package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/lab/edge"
	"sixlane.dev/sixlane/internal/lab/machine"
	"sixlane.dev/sixlane/internal/lab/topology"
)

const edgeProgram = "edge"

// Edge is a running provider edge router.
type Edge struct {
	edge.Client
	// Name and Customer are hosts, such as pe1 and ce1.
	Name, Customer string
}

// StartEdge runs one of the routers that Options.Edges made room for, in the VPN of a route target. Its customer gets
// the addresses, and default routes into the VPN. It has no session until its BGPPeer exists, and advertises nothing
// until it is told to.
func (l *Lab) StartEdge(ctx context.Context, name, target string, customer ...netip.Addr) (Edge, error) {
	site, siteErr := l.Topology.Edge(name)
	routeTarget, targetErr := bgp.ParseAssigned(target)
	if err := errors.Join(siteErr, targetErr); err != nil {
		return Edge{}, err
	}
	config := edge.Config{
		RouterID: site.RouterID, Address: site.Address, Locator: site.Locator,
		PeerASN: uint32(l.asn(l.Options.Values)), Target: routeTarget, Socket: l.edgeSocket(name),
	}
	for _, node := range l.nodes() {
		config.Peers = append(config.Peers, l.Topology.Addresses(node.Name)[0])
	}
	encoded, err := json.Marshal(config)
	if err != nil {
		return Edge{}, err
	}
	if err := l.machine(name).Start(machine.Program{
		Name: edgeProgram, Path: machine.Self, Args: []string{"sixlane-lab", "internal", "edge", string(encoded)},
		Log: l.path("logs", name, edgeProgram+".log"),
	}); err != nil {
		return Edge{}, err
	}
	if err := l.waitForListener(ctx, name, "unix", config.Socket); err != nil {
		return Edge{}, errors.Join(err, l.Crashes())
	}
	return Edge{edge.Client{Config: config}, name, site.Customer}, l.plugInCustomer(site, customer)
}

// RunEdge is the process that StartEdge starts. It returns only on failure.
func RunEdge(encoded string) error {
	var config edge.Config
	if err := json.Unmarshal([]byte(encoded), &config); err != nil {
		return err
	}
	return edge.Run(config)
}

// StopEdge has a router leave its VPN and end, which takes its customer's interface away.
func (l *Lab) StopEdge(e Edge) error {
	return errors.Join(e.Leave(), l.machine(e.Name).Stop(edgeProgram))
}

// WaitForRoutes waits until the router has a route to each address, and returns all that it has heard.
func (e Edge) WaitForRoutes(ctx context.Context, addresses ...netip.Addr) (routes []*bgp.VPNRoute, err error) {
	err = waitFor(ctx, "routes on "+e.Name, 2*kernelPoll, func(context.Context) (err error) {
		if routes, err = e.Heard(); err != nil {
			return err
		}
		for _, address := range addresses {
			if !slices.ContainsFunc(routes, func(route *bgp.VPNRoute) bool { return route.Prefix.Contains(address) }) {
				return fmt.Errorf("none of its %d leads to %s", len(routes), address)
			}
		}
		return nil
	})
	return routes, err
}

// BGPPeer describes the router to the cluster.
func (e Edge) BGPPeer() *v1alpha1.BGPPeer {
	return &v1alpha1.BGPPeer{
		ObjectMeta: metav1.ObjectMeta{Name: e.Name},
		Spec:       v1alpha1.BGPPeerSpec{Address: e.Address.String(), ASN: edge.ASN},
	}
}

func (l *Lab) edgeSocket(name string) string { return l.path("hosts", name, "edge.sock") }

func (l *Lab) plugInCustomer(site topology.Edge, addresses []netip.Addr) error {
	customer, err := l.machine(site.Customer).PID()
	if err != nil {
		return err
	}
	move := func(port netlink.Link) error { return netlink.LinkSetNsPid(port, customer) }
	if err := l.onDevice(topology.Port{Host: site.Router, Interface: edge.CustomerPort}, move); err != nil {
		return fmt.Errorf("linking %s to %s: %w", site.Customer, site.Router, err)
	}
	port := topology.Port{Host: site.Customer, Interface: edge.CustomerPort}
	for _, address := range addresses {
		port.Addresses = append(port.Addresses, netip.PrefixFrom(address, address.BitLen()))
		port.Routes = append(port.Routes, topology.Route{To: netip.PrefixFrom(address, 0).Masked()})
	}
	return l.raisePort(port)
}
