package lab

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/lab/router"
	"sixlane.dev/sixlane/internal/lab/topology"
)

const bridgeName = "bridge"

// sysctls are set even where they are the default, because a new namespace copies the real machine's IPv4 settings.
func sysctls(role topology.Role) map[string]bool {
	forwards := role == topology.Router || role == topology.Gateway
	settings := map[string]bool{"ipv4/ip_forward": forwards}
	for _, scope := range []string{"all", "default"} {
		ipv4, ipv6 := "ipv4/conf/"+scope+"/", "ipv6/conf/"+scope+"/"
		settings[ipv4+"rp_filter"] = false
		settings[ipv6+"disable_ipv6"] = role == topology.Switch
		settings[ipv6+"accept_dad"] = false // It would cost every new address a second or two.
		settings[ipv6+"forwarding"] = forwards
		settings[ipv6+"seg6_enabled"] = role == topology.Router
	}
	return settings
}

// configureStack prepares the caller's network namespace, which has no link yet.
func configureStack(host topology.Host) error {
	for name, on := range sysctls(host.Role) {
		value := "0"
		if on {
			value = "1"
		}
		if err := os.WriteFile("/proc/sys/net/"+name, []byte(value), 0); err != nil {
			return err
		}
	}
	if host.Role == topology.Switch {
		// Without snooping, neighbour discovery does not depend on who has heard whose MLD report.
		bridge := &netlink.Bridge{LinkAttrs: netlink.NewLinkAttrs(), MulticastSnooping: new(bool)}
		bridge.Name, bridge.Flags = bridgeName, net.FlagUp
		if err := netlink.LinkAdd(bridge); err != nil {
			return fmt.Errorf("making a bridge: %w", err)
		}
	}
	loopback := topology.Port{Interface: "lo"}
	for _, address := range host.Loopback {
		loopback.Addresses = append(loopback.Addresses, netip.PrefixFrom(address, address.BitLen()))
	}
	return raise(loopback)
}

// RecreateUplink replaces a node's eth0 by a new interface with the same name, addresses and routes, as reloading
// its driver would.
func (l *Lab) RecreateUplink(node string) error {
	if _, err := l.node(node); err != nil {
		return err
	}
	uplink := l.Topology.LinksOf(node)[0]
	return l.whileUndelayed(uplink, func() error { return l.recreate(uplink) })
}

func (l *Lab) recreate(uplink topology.Link) error {
	err := l.inHost(uplink.B.Host, func() error {
		old, err := netlink.LinkByName(uplink.B.Interface)
		if err == nil {
			err = netlink.LinkDel(old)
		}
		// After a reboot the kernel is removing the old link by itself.
		if errors.As(err, &netlink.LinkNotFoundError{}) || errors.Is(err, unix.ENODEV) {
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := l.createLink(uplink); err != nil {
		return err
	}
	return l.serveSIDs(uplink.B.Host)
}

func (l *Lab) createLink(link topology.Link) error {
	peer, err := l.machine(link.A.Host).PID()
	if err != nil {
		return err
	}
	attributes := netlink.NewLinkAttrs()
	attributes.Name, attributes.HardwareAddr, attributes.MTU = link.B.Interface, link.B.MAC, l.Options.MTU
	veth := netlink.NewVeth(attributes)
	veth.PeerName, veth.PeerHardwareAddr, veth.PeerNamespace = link.A.Interface, link.A.MAC, netlink.NsPid(peer)
	if err := l.inHost(link.B.Host, func() error { return netlink.LinkAdd(veth) }); err != nil {
		return fmt.Errorf("linking %s to %s: %w", link.A.Host, link.B.Host, err)
	}
	for _, port := range []topology.Port{link.B, link.A} {
		if err := l.inHost(port.Host, func() error { return preparePort(port) }); err != nil {
			return fmt.Errorf("setting up %s: %w", port.Interface, err)
		}
	}
	return errors.Join(l.raisePort(link.B), l.raisePort(link.A))
}

func (l *Lab) raisePort(port topology.Port) error {
	host, err := l.Topology.Host(port.Host)
	if err != nil {
		return err
	}
	return l.inHost(port.Host, func() error {
		if host.Role == topology.Switch {
			if err := joinBridge(port.Interface); err != nil {
				return fmt.Errorf("bridging %s: %w", port.Interface, err)
			}
		}
		return raise(port)
	})
}

func joinBridge(name string) error {
	port, portErr := netlink.LinkByName(name)
	bridge, bridgeErr := netlink.LinkByName(bridgeName)
	if err := errors.Join(portErr, bridgeErr); err != nil {
		return err
	}
	return netlink.LinkSetMaster(port, bridge)
}

// raise brings up a port of the caller's network namespace, with its addresses and routes. It may be repeated.
func raise(port topology.Port) error {
	device, err := netlink.LinkByName(port.Interface)
	if err == nil {
		err = netlink.LinkSetUp(device)
	}
	if err != nil {
		return fmt.Errorf("bringing up %s: %w", port.Interface, err)
	}
	for _, address := range port.Addresses {
		if err := netlink.AddrReplace(device, &netlink.Addr{IPNet: netipx.PrefixIPNet(address), Flags: unix.IFA_F_NODAD}); err != nil {
			return fmt.Errorf("giving %s the address %s: %w", port.Interface, address, err)
		}
	}
	for _, route := range port.Routes {
		err := netlink.RouteReplace(&netlink.Route{LinkIndex: device.Attrs().Index, Dst: netipx.PrefixIPNet(route.To), Gw: route.Via.AsSlice()})
		if err != nil {
			return fmt.Errorf("routing %s via %s: %w", route.To, route.Via, err)
		}
	}
	if far := port.Neighbour; far.Address.IsValid() {
		return router.Adjacency{Neighbour: far.Number, Address: far.Address}.Route(device)
	}
	return nil
}
