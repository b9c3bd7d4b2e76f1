package bench

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/internal/lab/edge"
	"sixlane.dev/sixlane/internal/lab/topology"
)

const (
	vpnRoutes = 100_000
	vpnTarget = "64512:100"
	// vpnName is that of the Network, and of its pod.
	vpnName = "vpn"
)

var vpnPodIPv4, vpnPodIPv6 = netip.MustParseAddr("192.168.0.10"), netip.MustParseAddr("fd00:b::10")

// vpnLoad is a pod on worker1, and a provider edge that has a session with that node and has yet to advertise.
type vpnLoad struct {
	lab    *lab.Lab
	api    client.Client
	router lab.Edge
	routes []edge.Route
	// hosts are the customer's addresses, in the first and the last route of each family.
	hosts []netip.Addr
}

func newVPNLoad(l *lab.Lab) *vpnLoad {
	v := &vpnLoad{lab: l}
	for i := range vpnRoutes / 2 {
		high, low := byte(i>>8), byte(i)
		v.routes = append(v.routes,
			edge.Route{Prefix: netip.PrefixFrom(netip.AddrFrom4([4]byte{11, high, low}), 24)},
			edge.Route{Prefix: netip.PrefixFrom(netip.AddrFrom16([16]byte{0xfd, 0, 0, 0x11, high, low}), 48)})
	}
	for _, i := range []int{0, 1, vpnRoutes - 2, vpnRoutes - 1} {
		v.hosts = append(v.hosts, v.routes[i].Prefix.Addr().Next())
	}
	return v
}

func measureVPNLoad(ctx context.Context, l *lab.Lab) ([]series, error) {
	v := newVPNLoad(l)
	if err := v.prepare(ctx); err != nil {
		return nil, err
	}
	agent, err := agentProcess(l, topology.Worker1)
	if err != nil {
		return nil, err
	}
	ranBefore, err := timeOnCPU(agent)
	if err := errors.Join(err, forgetPeak(agent)); err != nil {
		return nil, err
	}
	took, err := v.load(ctx)
	if err != nil {
		return nil, err
	}
	ran, err := timeOnCPU(agent)
	if err != nil {
		return nil, err
	}
	for _, host := range v.hosts {
		if err := v.exchangeWith(host); err != nil {
			return nil, fmt.Errorf("between the pod and %s: %w", host, err)
		}
	}
	weights, err := weighLoad(ctx, l, testVPNLoad, agent)
	times := []series{{testVPNLoad, "s", []float64{took.Seconds()}}, {testVPNLoad + "-cpu", "s", []float64{(ran - ranBefore).Seconds()}}}
	return append(times, weights...), err
}

func (v *vpnLoad) prepare(ctx context.Context) (err error) {
	if v.api, err = newAPIClient(ctx, v.lab); err != nil {
		return err
	}
	if v.router, err = v.lab.StartEdge(ctx, "pe1", vpnTarget, v.hosts...); err != nil {
		return err
	}
	peer, network, targets := v.router.BGPPeer(), networkObject(0), []v1alpha1.AssignedNumber{vpnTarget}
	peer.Spec.NodeSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelHostname: topology.Worker1}}
	network.Name, network.Spec.Routes = vpnName, []v1alpha1.CIDR{"11.0.0.0/8", "fd00:11::/32"}
	network.Spec.VPN = &v1alpha1.VPN{ImportTargets: targets, ExportTargets: targets}
	if err := errors.Join(v.api.Create(ctx, peer), v.api.Create(ctx, network), awaitNetworks(ctx, v.api)); err != nil {
		return err
	}
	join := fmt.Sprintf(`[{"name": %q, "ips": [%q, %q]}]`, vpnName, vpnPodIPv4, vpnPodIPv6)
	if err := runIdlePod(ctx, v.api, tenantPod(vpnName, join), topology.Worker1); err != nil {
		return err
	}
	return await(ctx, "the router to hear the pod's routes", podPatience, func() (bool, error) {
		heard, err := v.router.Heard()
		return len(heard) > 0, err
	})
}

// load times the routes from before the router is given them until the kernel holds them all.
func (v *vpnLoad) load(ctx context.Context) (took time.Duration, err error) {
	table, err := openMap(v.lab, topology.Worker1, "tenant_routes")
	if err != nil {
		return 0, err
	}
	defer table.Close()
	// A trie's size is in proportion to its entries, and costs nothing to read. Counting would slow the load.
	others, countErr := countKeys(table)
	before, sizeErr := bytesOf(table)
	if err := errors.Join(countErr, sizeErr); err != nil {
		return 0, err
	}
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	group.Go(func() error { return v.router.Advertise(v.routes...) })
	group.Go(func() error {
		defer func() { took = time.Since(start) }()
		return await(ctx, fmt.Sprintf("the kernel to hold %d VPN routes", vpnRoutes), loadPatience, func() (bool, error) {
			size, err := bytesOf(table)
			return size*uint64(others) >= before*uint64(others+vpnRoutes), err
		})
	})
	if err := group.Wait(); err != nil {
		return 0, err
	}
	entries, err := countKeys(table)
	if err == nil && entries-others != vpnRoutes {
		err = fmt.Errorf("the kernel holds %d of %d VPN routes", entries-others, vpnRoutes)
	}
	return took, err
}

// exchangeWith sends a datagram from the pod to one of the customer's addresses, and one back.
func (v *vpnLoad) exchangeWith(host netip.Addr) error {
	customer, err := listenIn(v.lab, v.router.Customer, netip.AddrPortFrom(host, 0))
	if err != nil {
		return err
	}
	defer customer.Close()
	own := vpnPodIPv6
	if host.Is4() {
		own = vpnPodIPv4
	}
	pod, err := listenIn(v.lab, "pod/"+vpnName, netip.AddrPortFrom(own, 0))
	if err != nil {
		return err
	}
	defer pod.Close()
	return errors.Join(probeUntilHeard(pod, customer.LocalAddr(), customer, "there"), probeUntilHeard(customer, pod.LocalAddr(), pod, "back"))
}
