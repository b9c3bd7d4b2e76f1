package bench

import (
	"errors"
	"fmt"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"

	"sixlane.dev/sixlane/internal/srv6"
)

// openHeadendPPS has the router discard every packet, so that no waypoint's work, nor the receiver's, dilutes the
// headend's.
func openHeadendPPS(r *rig) (load, error) {
	d := newDatagrams(batchSize, payloadSize)
	if err := errors.Join(d.connect(r.client(), r.server()), r.router().do(r.discard)); err != nil {
		return load{}, errors.Join(err, d.Close())
	}
	d.add(closerFunc(r.stopDiscarding))
	before, err := r.receivedByRouter()
	sent := uint64(0)
	send := func() (int, error) {
		count, err := d.send()
		sent += uint64(count)
		return count, err
	}
	audit := func() error {
		after, err := r.receivedByRouter()
		if err == nil && after-before < sent {
			return fmt.Errorf("%d of %d datagrams reached the router", after-before, sent)
		}
		return err
	}
	return load{measure: perCPUSecond(send, millions), audit: audit, Closer: d}, err
}

// discard leaves the router one route for every SID, so that each variant costs it the same.
func (r *rig) discard() error {
	values := r.nodes[0].snapshot.Config
	for _, n := range r.nodes {
		if err := netlink.RouteDel(&netlink.Route{Dst: netipx.PrefixIPNet(n.locator(values).Prefix)}); err != nil {
			return err
		}
	}
	return netlink.RouteReplace(&netlink.Route{Dst: netipx.PrefixIPNet(values.Locators.Block), Type: unix.RTN_BLACKHOLE})
}

func (r *rig) stopDiscarding() error { return r.routeLocators(r.nodes[0].snapshot.Config) }

func (r *rig) receivedByRouter() (packets uint64, err error) {
	err = r.router().do(onLink(r.nodes[0].routerPort(), func(link netlink.Link) error {
		packets = link.Attrs().Statistics.RxPackets
		return nil
	}))
	return packets, err
}

// shortcutRules write the tunnel's SID over the destination of every tunnel packet, and zero any Segments Left. The
// offsets are in bits.
const shortcutRules = `table netdev shortcut {
	chain waypoints {
		type filter hook ingress device %q priority 0
		ip6 daddr %s @nh,192,128 set 0x%x ip6 nexthdr ipv6-route @nh,344,8 set 0
	}
}`

// openHeadendTCP cannot do without a receiver. So the router skips all of a packet's waypoints in one step, which it
// also takes where there are none, and the server discards the data without copying it.
func openHeadendTCP(r *rig) (load, error) {
	values := r.nodes[0].snapshot.Config
	sid := r.nodes[1].locator(values).SIDs()[srv6.EndDT4]
	if err := r.router().do(loadRules(fmt.Sprintf(shortcutRules, r.nodes[0].routerPort(), values.Locators.Block, sid.As16()))); err != nil {
		return load{}, err
	}
	opened := &closers{closerFunc(func() error { return r.router().do(loadRules("delete table netdev shortcut")) })}
	s, err := openStream(r.client(), r.server())
	if err != nil {
		return load{}, errors.Join(err, opened.Close())
	}
	opened.add(s)
	s.discards = true
	return load{measure: perCPUSecond(carryAll([]*stream{s}), gigabitsPerByte), checkLoss: s.checkLoss, Closer: opened}, nil
}
