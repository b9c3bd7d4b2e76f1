package lab

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"

	"sixlane.dev/sixlane/internal/lab/machine"
	"sixlane.dev/sixlane/internal/lab/topology"
)

const zebraSocket = "/run/frr/zserv.api"

// routerSettings is what the template of isisd.conf asks for.
type routerSettings struct {
	Name         string
	Number       uint16
	Interfaces   []routerInterface
	Unadvertised []netip.Prefix
}

// routerInterface is passive if it has no metric.
type routerInterface struct {
	Name   string
	Metric int
}

func (l *Lab) prepareRouters() error {
	files := map[string]string{
		// FRR refuses to run as a user outside this group, which only its package's scripts would create.
		"frr-groups": "root:x:0:\nfrrvty:x:1:root\n",
		// With a next-hop object the kernel deletes the routes that use it, and does not tell zebra.
		"zebra.conf": "no zebra nexthop kernel enable\n",
	}
	for _, router := range l.routers() {
		settings := routerSettings{Name: router.Name, Number: router.Number, Interfaces: []routerInterface{{Name: "lo"}}}
		for _, link := range l.Topology.Cables() {
			port, _ := link.From(router.Name)
			if port.Host != router.Name {
				continue
			}
			settings.Interfaces = append(settings.Interfaces, routerInterface{port.Interface, link.Metric})
			for _, route := range port.Routes {
				if !route.Redistributed {
					settings.Unadvertised = append(settings.Unadvertised, route.To)
				}
			}
		}
		var err error
		if files["hosts/"+router.Name+"/isisd.conf"], err = render("isisd.conf", settings); err != nil {
			return err
		}
	}
	return writeFiles(l.path(), files)
}

func (l *Lab) routerMounts() []machine.Mount {
	mounts := []machine.Mount{
		machine.Bind(l.path("frr-groups"), "/etc/group"),
		machine.Tmpfs("/var/tmp"), machine.Tmpfs("/var/lib"), machine.Tmpfs("/var/lib/frr"),
	}
	return append(append(mounts, l.ownRun()...), machine.Tmpfs("/run/frr"))
}

func frrArguments(config string) []string {
	return []string{"--config_file=" + config, "--user=root", "--group=root", "--vty_port=0", "--socket=" + zebraSocket, "--log=stdout"}
}

func (l *Lab) startRouters(ctx context.Context) error {
	if err := inParallel(l.routers(), func(router topology.Host) error { return l.startRouter(ctx, router.Name) }); err != nil {
		return err
	}
	if err := l.waitInRouters(ctx, l.reachesEveryHost); err != nil {
		return err
	}
	return l.waitForSIDs(ctx, l.Options.Values.locatorBlock())
}

func (l *Lab) startRouter(ctx context.Context, name string) error {
	socket, err := l.machine(name).Proc("root", zebraSocket)
	if err := errors.Join(err, l.Start(name, Zebra)); err != nil {
		return err
	}
	if err := l.waitForListener(ctx, name, "unix", socket); err != nil {
		return err
	}
	return l.Start(name, ISIS)
}

// waitInRouters waits until a check of the routes passes in every router's network.
func (l *Lab) waitInRouters(ctx context.Context, check func() error) error {
	return inParallel(l.routers(), func(router topology.Host) error {
		return waitFor(ctx, "IS-IS on "+router.Name, 5*kernelPoll, func(context.Context) error { return l.inHost(router.Name, check) })
	})
}

func (l *Lab) reachesEveryHost() error {
	for _, host := range l.Topology.Hosts {
		for _, address := range append(l.Topology.Addresses(host.Name), host.Loopback...) {
			if _, err := netlink.RouteGet(address.AsSlice()); err != nil {
				return fmt.Errorf("%s, on %s: %w", address, host.Name, err)
			}
		}
	}
	for _, link := range l.Topology.VPPLinks {
		if _, err := netlink.RouteGet(link.Gateways[0].AsSlice()); err != nil {
			return fmt.Errorf("%s, on %s: %w", link.Gateways[0], link.B.Host, err)
		}
	}
	return nil
}
