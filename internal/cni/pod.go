package cni

import (
	"cmp"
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
	"sixlane.dev/sixlane/internal/memif"
)

// defaultRoute is a pod's only route of a family on the default network. No one holds the gateway's address; it just has to have one.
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
		host.SetIPv6(lease.Interface, "accept_ra", "0"),
		host.SetIPv6(lease.Interface, "disable_ipv6", disableIPv6),
		host.SetIPv6(lease.Interface, "keep_addr_on_down", "1"),
		configureLink(lease, link),
		netlink.LinkSetUp(link),
	); err != nil {
		return err
	}

	for _, addr := range lease.Addresses {
		if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: netipx.AddrIPNet(addr), Flags: unix.IFA_F_NODAD}); err != nil {
			return fmt.Errorf("address %s: %w", addr, err)
		}
		if !lease.IsDefault() {
			continue // its routes depend on the pod's other interfaces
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

func configureLink(lease ipam.Lease, link netlink.Link) (err error) {
	plug := cmp.Or(lease.Plug, &ipam.Plug{})
	if err = host.SegmentTunnelsEarly(lease.Interface); plug.IsPlain() {
		err = host.TurnOffloadsOff(lease.Interface)
	}
	if !plug.Ethernet {
		err = errors.Join(err, netlink.LinkSetARPOff(link))
	} else if len(lease.Addresses) > 0 {
		// A hop's replicas share their MAC, and so their link-local address, which each would take for a duplicate.
		err = errors.Join(err, host.SetIPv6(lease.Interface, "accept_dad", "0"))
	}
	if lease.Plug == nil || lease.Memif != nil {
		return err
	}
	if !plug.Ethernet {
		err = errors.Join(err, netlink.LinkSetMulticastOff(link)) // or a router would report its groups, to be counted as drops
		// In a pod with rules, Linux would look up each packet's source only to see that it is not the pod's own. On a
		// chain of IP, no client can send from that.
		err = errors.Join(err, host.SetIPv4(lease.Interface, "accept_local", "1"))
	}
	return errors.Join(err, configureFunction(lease, link))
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
		if lease.Tenant == nil && !slices.ContainsFunc(routes, func(held netlink.Route) bool { return held.Gw.Equal(gateway) }) {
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
	if lease.Tun {
		result.Interfaces[podEnd].Mac = ""
	}
	if lease.Memif != nil {
		result.Interfaces[podEnd].SocketPath = memif.Socket(lease.Interface)
	}
	for _, addr := range lease.Addresses {
		ip := &current.IPConfig{Interface: current.Int(podEnd), Address: *netipx.AddrIPNet(addr)}
		if result.IPs = append(result.IPs, ip); lease.Tenant == nil {
			route := defaultRoute(addr)
			ip.Gateway, result.Routes = route.GW, append(result.Routes, &route)
		}
	}
	return result
}
