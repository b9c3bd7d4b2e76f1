package lab

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lab/machine"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// locatorMetric marks the routes to locators, so that they can be told from all others.
const locatorMetric = 600

// nextHops gives that of each prefix.
type nextHops map[netip.Prefix]netip.Addr

// setRouting starts or stops the processes that play the network's operator, and keep the promises of the chart's values.
func (l *Lab) setRouting(values Values) error {
	return errors.Join(
		l.setRouter("locators", values.routableLocators(), func() error { return l.routeLocators(nil) }),
		l.setRouter("blocks", values.routableBlocks(), func() error { return l.routeBlocks(nil) }),
		l.setRouter("localsids", values.defaultOnVPP() && len(l.routers()) > 0, func() error { return l.routeLocalSIDs(nil) }),
	)
}

func (l *Lab) setRouter(what string, on bool, withdraw func() error) error {
	name := "route-" + what
	if err := l.outer().Stop(name); err != nil {
		return err
	}
	if !on {
		return withdraw()
	}
	return l.outer().Start(machine.Program{
		Name: name, Path: machine.Self, Args: []string{"sixlane-lab", "internal", name, l.Name()}, Log: l.path("logs", name+".log"),
	})
}

// KeepLocatorsRouted follows the SRNodes, and puts back the routes that a link or a reboot takes away, until ctx ends.
func (l *Lab) KeepLocatorsRouted(ctx context.Context) error {
	return l.followSRNodes(ctx, func(store cache.Store) error { return l.routeLocators(locatorsIn(store)) })
}

func (l *Lab) followSRNodes(ctx context.Context, route func(cache.Store) error) error {
	watch, err := l.watchSRNodes()
	if err != nil {
		return err
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: watch, ObjectType: &v1alpha1.SRNode{}, Handler: cache.ResourceEventHandlerFuncs{},
	})
	go informer.RunWithContext(ctx)
	for ticks := time.Tick(250 * time.Millisecond); ctx.Err() == nil; <-ticks {
		if !informer.HasSynced() {
			continue
		}
		if err := route(store); err != nil {
			slog.Warn("will try again to write the routes", "cause", err)
		}
	}
	return nil
}

func (l *Lab) watchSRNodes() (cache.ListerWatcher, error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config := l.RESTConfig()
	config.APIPath, config.GroupVersion = "/apis", &v1alpha1.GroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return cache.NewListWatchFromClient(client, "srnodes", "", fields.Everything()), nil
}

// nodePlane names one of a node's data planes.
type nodePlane struct{ node, name string }

func (l *Lab) addressOf(plane nodePlane) netip.Addr {
	if plane.name == v1alpha1.DataPlaneVPP {
		return l.Topology.VPPLinkOf(plane.node).Addresses[0].Addr()
	}
	return l.Topology.Addresses(plane.node)[0]
}

func locatorsIn(store cache.Store) map[nodePlane]netip.Prefix {
	locators := map[nodePlane]netip.Prefix{}
	for _, object := range store.List() {
		node := object.(*v1alpha1.SRNode)
		for _, plane := range node.Spec.DataPlanes {
			if locator, err := netip.ParsePrefix(string(plane.Locator)); err == nil {
				locators[nodePlane{node.Name, plane.Name}] = locator
			}
		}
	}
	return locators
}

// routeLocators gives a route to every host that shares a subnet with a locator's data plane. IS-IS tells the rest.
func (l *Lab) routeLocators(locators map[nodePlane]netip.Prefix) error {
	return inParallel(l.Topology.Hosts, func(host topology.Host) error {
		wanted, neighbours := nextHops{}, 0
		for _, node := range l.nodes() {
			for _, plane := range []nodePlane{{node.Name, v1alpha1.DataPlaneEBPF}, {node.Name, v1alpha1.DataPlaneVPP}} {
				address := l.addressOf(plane)
				if plane == (nodePlane{host.Name, v1alpha1.DataPlaneEBPF}) || !l.Topology.OnLink(host.Name, address) {
					continue
				}
				neighbours++
				if locator, known := locators[plane]; known {
					wanted[locator] = address
				}
			}
		}
		if neighbours == 0 {
			return nil
		}
		return l.inHost(host.Name, func() error { return wanted.apply(locatorMetric) })
	})
}

// apply writes only what differs, so that an idle lab makes no netlink events for agents to wake up to.
func (wanted nextHops) apply(metric int) error {
	held, err := netlink.RouteList(nil, netlink.FAMILY_ALL)
	if err != nil {
		return err
	}
	var failures []error
	missing := maps.Clone(wanted)
	for _, route := range held {
		if route.Priority != metric {
			continue
		}
		prefix, _ := netipx.FromStdIPNet(route.Dst)
		if via, _ := netip.AddrFromSlice(route.Gw); via == wanted[prefix] {
			delete(missing, prefix)
		} else if err := netlink.RouteDel(&route); err != nil {
			failures = append(failures, fmt.Errorf("removing the route to %s: %w", prefix, err))
		}
	}
	for prefix, via := range missing {
		if err := netlink.RouteAdd(&netlink.Route{Dst: netipx.PrefixIPNet(prefix), Gw: via.AsSlice(), Priority: metric}); err != nil {
			failures = append(failures, fmt.Errorf("routing %s via %s: %w", prefix, via, err))
		}
	}
	return errors.Join(failures...)
}
