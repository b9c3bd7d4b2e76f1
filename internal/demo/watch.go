package demo

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"sixlane.dev/sixlane/internal/lab/capture"
	"sixlane.dev/sixlane/internal/lab/topology"
)

const pings = 20

// hop is one direction of a link.
type hop struct{ from, to string }

func (h hop) reversed() hop  { return hop{h.to, h.from} }
func (h hop) String() string { return h.from + "-" + h.to }

// path lists hosts in the order of travel.
type path []string

func (p path) hops() []hop {
	var hops []hop
	for i := 1; i < len(p); i++ {
		hops = append(hops, hop{p[i-1], p[i]})
	}
	return hops
}

func (p path) reversed() path {
	back := slices.Clone(p)
	slices.Reverse(back)
	return back
}

// routers leaves out the nodes at the ends.
func (p path) routers() path { return p[1 : len(p)-1] }

// crossings holds the packets that made each hop.
type crossings map[hop][]capture.Packet

// sighting is where the routers saw one series of pings.
type sighting struct{ requests, replies crossings }

// watchPings pings from a pod to the server, and shows where the packets went.
func (d *Paths) watchPings(ctx context.Context, from pod) (seen sighting, err error) {
	taps, err := d.tapLinks()
	defer func() {
		for _, tap := range taps {
			err = errors.Join(err, tap.Close())
		}
	}()
	if err != nil {
		return sighting{}, err
	}
	if _, err := d.kubectl(ctx, "", "exec", from.name, "--", "ping", "-q", "-c", strconv.Itoa(pings), "-i", "0.1", d.server.address.String()); err != nil {
		return sighting{}, err
	}
	seen = sighting{crossings{}, crossings{}}
	for outward, tap := range taps {
		packets, err := tap.Drain()
		if err != nil {
			return sighting{}, err
		}
		seen.record(capture.Ends{Source: from.address, Destination: d.server.address}, outward, packets)
	}
	d.showSighting(seen)
	return seen, nil
}

// tapLinks starts a capture on every link, at the end that is always a router. The key is the hop out of that router.
func (d *Paths) tapLinks() (map[hop]*capture.Capture, error) {
	taps := map[hop]*capture.Capture{}
	for _, link := range d.lab.Topology.Links {
		if err := d.lab.Do(link.B.Host, func() error {
			tap, err := capture.Open(link.B.Interface)
			if err == nil {
				taps[hop{link.B.Host, link.A.Host}] = tap
			}
			return err
		}); err != nil {
			return taps, fmt.Errorf("on %s: %w", link.B.Host, err)
		}
	}
	return taps, nil
}

func (s sighting) record(pods capture.Ends, outward hop, packets []capture.Packet) {
	for _, packet := range packets {
		made := outward
		if !packet.Outgoing {
			made = outward.reversed()
		}
		switch {
		case !packet.Ping:
		case packet.Inner == pods:
			s.requests[made] = append(s.requests[made], packet)
		case packet.Inner == pods.Reversed():
			s.replies[made] = append(s.replies[made], packet)
		}
	}
}

// onLink counts the packets in both directions.
func (c crossings) onLink(link topology.Link) int {
	h := hop{link.A.Host, link.B.Host}
	return len(c[h]) + len(c[h.reversed()])
}

// follow checks that every ping made every hop of the path, and no other.
func (c crossings) follow(p path) error {
	for _, h := range p.hops() {
		if len(c[h]) != pings {
			return fmt.Errorf("%d of %d crossed %s", len(c[h]), pings, h)
		}
	}
	for h, packets := range c {
		if !slices.Contains(p.hops(), h) {
			return fmt.Errorf("%d crossed %s", len(packets), h)
		}
	}
	return nil
}

// followBothWays checks that the replies retraced the requests' path.
func (s sighting) followBothWays(p path) error {
	return errors.Join(s.requests.follow(p), s.replies.follow(p.reversed()))
}

// steeredAlong also checks that it was the SRH that took them there, and not the routers' own choice.
func (c crossings) steeredAlong(p path, waypoint netip.Addr) error {
	if err := c.follow(p); err != nil {
		return err
	}
	for _, packet := range c[p.hops()[0]] {
		if !slices.Contains(packet.Segments, waypoint) {
			return fmt.Errorf("one had the segments %v, without %s", packet.Segments, waypoint)
		}
	}
	return nil
}
