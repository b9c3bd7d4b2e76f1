package bench

import (
	"fmt"
	"net"
	"net/netip"
	"os"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"
)

// The functions here return steps for namespace.do.

func sysctl(name, value string) func() error {
	return func() error { return os.WriteFile("/proc/sys/net/"+name, []byte(value), 0) }
}

func addLink(link netlink.Link) func() error {
	return func() error { return annotate("adding "+link.Attrs().Name, netlink.LinkAdd(link)) }
}

func addVeth(name string, mtu int, far namespace, farName string) func() error {
	veth := netlink.NewVeth(linkAttrs(name, mtu))
	veth.PeerName, veth.PeerNamespace = farName, netlink.NsFd(far.Fd())
	return addLink(veth)
}

func linkAttrs(name string, mtu int) netlink.LinkAttrs {
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.MTU = name, mtu
	return attrs
}

func onLink(name string, change func(netlink.Link) error) func() error {
	return func() error {
		link, err := netlink.LinkByName(name)
		if err == nil {
			err = change(link)
		}
		return annotate("configuring "+name, err)
	}
}

func bringUp(name string, addresses ...netip.Prefix) func() error {
	return onLink(name, func(link netlink.Link) error {
		for _, address := range addresses {
			held := netipx.PrefixIPNet(address)
			held.IP = address.Addr().AsSlice()
			// Even with accept_dad off, an address without this flag is tentative for a moment.
			if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: held, Flags: unix.IFA_F_NODAD}); err != nil {
				return fmt.Errorf("address %s: %w", address, err)
			}
		}
		return netlink.LinkSetUp(link)
	})
}

func setMAC(name string, mac net.HardwareAddr) func() error {
	return onLink(name, func(link netlink.Link) error { return netlink.LinkSetHardwareAddr(link, mac) })
}

func joinBridge(port, bridge string) func() error {
	return onLink(bridge, func(master netlink.Link) error {
		return onLink(port, func(link netlink.Link) error { return netlink.LinkSetMaster(link, master) })()
	})
}

func loadRules(rules string) func() error {
	return func() error { _, err := nft([]byte(rules), "--file", "-"); return err }
}

func addRoute(to netip.Prefix, via netip.Addr) func() error {
	return func() error {
		return annotate("route to "+to.String(), netlink.RouteAdd(&netlink.Route{Dst: netipx.PrefixIPNet(to), Gw: via.AsSlice()}))
	}
}

func addDefaultRoute(via netip.Addr) func() error {
	return addRoute(netip.PrefixFrom(via, 0).Masked(), via)
}

func annotate(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}
