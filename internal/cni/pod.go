package cni

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/containernetworking/cni/pkg/types"
	current "github.com/containernetworking/cni/pkg/types/100"
	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/ipam"
)

// defaultRoute is a pod's only route of a family. No one holds the gateway's address; it just has to have one.
func defaultRoute(addr netip.Addr) types.Route {
	if addr.Is4() {
		return types.Route{Dst: *netipx.PrefixIPNet(netip.MustParsePrefix("0.0.0.0/0")), GW: net.ParseIP("169.254.1.1")}
	}
	return types.Route{Dst: *netipx.PrefixIPNet(netip.MustParsePrefix("::/0")), GW: net.ParseIP("fe80::1")}
}

// configurePod runs in the pod's namespace.
func configurePod(lease ipam.Lease) error {
	link, err := netlink.LinkByName(lease.Interface)
	if err != nil {
		return err
	}
	disableIPv6 := "1"
	if slices.ContainsFunc(lease.Addresses, netip.Addr.Is6) {
		disableIPv6 = "0"
	}
	if err := errors.Join(
		host.SetIPv6(lease.Interface, "disable_ipv6", disableIPv6),
		host.SetIPv6(lease.Interface, "accept_ra", "0"),
		host.SegmentTunnelsEarly(lease.Interface),
		netlink.LinkSetARPOff(link),
		netlink.LinkSetUp(link),
	); err != nil {
		return err
	}

	for _, addr := range lease.Addresses {
		if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: netipx.AddrIPNet(addr), Flags: unix.IFA_F_NODAD}); err != nil {
			return fmt.Errorf("address %s: %w", addr, err)
		}
		route := defaultRoute(addr)
		// Appended, since another plugin may have given the sandbox a default route already.
		if err := netlink.RouteAppend(&netlink.Route{
			LinkIndex: link.Attrs().Index, Dst: &route.Dst, Gw: route.GW, Flags: int(netlink.FLAG_ONLINK),
		}); err != nil {
			return fmt.Errorf("default route via %s: %w", route.GW, err)
		}
	}
	return nil
}

// checkPod runs in the pod's namespace.
func checkPod(lease ipam.Lease) error {
	link, err := linkThatIsUp(lease.Interface)
	if err != nil {
		return err
	}
	addrs, addrsErr := netlink.AddrList(link, netlink.FAMILY_ALL)
	routes, routesErr := netlink.RouteList(link, netlink.FAMILY_ALL)
	if err := errors.Join(addrsErr, routesErr); err != nil {
		return err
	}
	for _, addr := range lease.Addresses {
		if !slices.ContainsFunc(addrs, func(held netlink.Addr) bool { return held.IP.Equal(addr.AsSlice()) }) {
			return fmt.Errorf("interface %s has lost its address %s", lease.Interface, addr)
		}
		gateway := defaultRoute(addr).GW
		if !slices.ContainsFunc(routes, func(held netlink.Route) bool { return held.Gw.Equal(gateway) }) {
			return fmt.Errorf("interface %s has lost its route via %s", lease.Interface, gateway)
		}
	}
	return nil
}

func resultOf(lease ipam.Lease, attachment dataplane.Attachment, mtu int) *current.Result {
	const podEnd = 1
	mac := net.HardwareAddr(attachment.MAC[:]).String()
	result := &current.Result{
		CNIVersion: current.ImplementedSpecVersion,
		Interfaces: []*current.Interface{
			{Name: attachment.Link.Name, Mac: mac, Mtu: mtu},
			podEnd: {Name: lease.Interface, Mac: mac, Mtu: mtu, Sandbox: lease.Netns},
		},
	}
	for _, addr := range lease.Addresses {
		route := defaultRoute(addr)
		result.IPs = append(result.IPs, &current.IPConfig{Interface: current.Int(podEnd), Address: *netipx.AddrIPNet(addr), Gateway: route.GW})
		result.Routes = append(result.Routes, &route)
	}
	return result
}
