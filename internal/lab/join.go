package lab

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/lab/topology"
)

// The ends of the link between two labs. They are link-local, so that a lab may have several such links.
var (
	nearEnd = netip.MustParsePrefix("fe80::1/64")
	farEnd  = netip.MustParsePrefix("fe80::2/64")
)

// Join links the borders of two labs, and returns when each routes the other's underlay. Pods and Services get no
// route. Nothing is recorded: the link is a veth pair, which goes with either lab, and its routes go with it.
func (l *Lab) Join(ctx context.Context, other *Lab) error {
	if err := l.checkApart(other); err != nil {
		return err
	}
	if err := l.plugInto(other); err != nil {
		return err
	}
	if err := errors.Join(l.routeTo(other, nearEnd, farEnd), other.routeTo(l, farEnd, nearEnd)); err != nil {
		return errors.Join(err, l.onDevice(l.portTo(other), netlink.LinkDel))
	}
	return errors.Join(l.waitForRoutesTo(ctx, other), other.waitForRoutesTo(ctx, l))
}

func (l *Lab) checkApart(other *Lab) error {
	switch {
	case l.Name() == other.Name():
		return fmt.Errorf("lab %q cannot be joined to itself", l.Name())
	case l.Options.Site == other.Options.Site:
		return fmt.Errorf("labs %q and %q are both site %d, and so share addresses: start one with another --site",
			l.Name(), other.Name(), l.Options.Site)
	}
	return nil
}

// portTo returns the lab's own end of its link to another.
func (l *Lab) portTo(other *Lab) topology.Port {
	return topology.Port{Host: l.Topology.Border().Name, Interface: fmt.Sprintf("to-site%d", other.Options.Site)}
}

func (l *Lab) plugInto(other *Lab) error {
	near, far := l.portTo(other), other.portTo(l)
	peer, err := other.machine(far.Host).PID()
	if err != nil {
		return err
	}
	attributes := netlink.NewLinkAttrs()
	attributes.Name = near.Interface
	veth := netlink.NewVeth(attributes)
	veth.PeerName, veth.PeerNamespace = far.Interface, netlink.NsPid(peer)
	err = l.inHost(near.Host, func() error { return netlink.LinkAdd(veth) })
	if errors.Is(err, unix.EEXIST) {
		return fmt.Errorf("lab %q is already joined to site %d, or lab %q to site %d", l.Name(), other.Options.Site, other.Name(), l.Options.Site)
	}
	return err
}

// underlay is what a joined lab gets routes to. The locators lead on to nodes only while they are routable.
func (l *Lab) underlay() ([]netip.Prefix, error) {
	block, err := l.LocatorBlock()
	if err != nil {
		return nil, err
	}
	underlay := append(l.Topology.Underlay(), l.Options.Site.locators(block))
	for _, host := range l.routers() {
		underlay = append(underlay, routerIn(block, host).Locator())
	}
	return underlay, nil
}

func (l *Lab) routeTo(other *Lab, own, theirs netip.Prefix) error {
	port := l.portTo(other)
	port.Addresses = []netip.Prefix{own}
	underlay, err := other.underlay()
	if err := errors.Join(err, l.serveSIDs(port.Host)); err != nil {
		return err
	}
	return l.onDevice(port, func(device netlink.Link) error {
		if err := raise(port); err != nil {
			return err
		}
		for _, prefix := range underlay {
			route := netlink.Route{LinkIndex: device.Attrs().Index, Dst: netipx.PrefixIPNet(prefix)}
			if prefix.Addr().Is4() {
				route.Via = &netlink.Via{AddrFamily: netlink.FAMILY_V6, Addr: theirs.Addr().AsSlice()}
			} else {
				route.Gw = theirs.Addr().AsSlice()
			}
			if err := netlink.RouteAdd(&route); err != nil {
				return fmt.Errorf("routing %s to lab %q: %w", prefix, other.Name(), err)
			}
		}
		return nil
	})
}

// waitForRoutesTo gives IS-IS time to spread the border's new routes. It carries IPv6 alone.
func (l *Lab) waitForRoutesTo(ctx context.Context, other *Lab) error {
	return l.waitInRouters(ctx, func() error {
		_, err := netlink.RouteGet(other.Topology.Addresses(topology.Master)[0].AsSlice())
		return err
	})
}
