package demo

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/fatih/color"
)

// showSighting draws the requests' path, and counts the packets on each link between routers.
func (d *Paths) showSighting(seen sighting) {
	names, requests, replies := "link    ", "requests", "replies "
	for _, link := range d.lab.Topology.Links {
		if link.Metric > 0 {
			names += fmt.Sprintf("%7s", hop{link.A.Host, link.B.Host})
			requests += countCell(seen.requests.onLink(link), lit)
			replies += countCell(seen.replies.onLink(link), bold)
		}
	}
	d.say("%s\n\n%s\n%s\n%s\n", drawBackbone(seen.requests), names, requests, replies)
}

func countCell(count int, style *color.Color) string {
	if count == 0 {
		return fmt.Sprintf("%7d", count)
	}
	return style.Sprintf("%7d", count)
}

// showPacket prints the headers of the first request that made a hop.
func (d *Paths) showPacket(seen sighting, h hop) {
	packet := seen.requests[h][0]
	next := packet.Outer.Destination
	d.say("A request as captured on %s, with its segments in the order of travel:", h)
	d.say("  IPv6  %s > %s (%s)", packet.Outer.Source, next, d.ownerOf(next))
	d.say("  SRH   segments left %d", packet.SegmentsLeft)
	for _, segment := range packet.Segments {
		line := fmt.Sprintf("%-20s %s", segment, d.ownerOf(segment))
		if segment == next {
			line = lit.Sprint(line + "  <- next")
		}
		d.say("          %s", line)
	}
	d.say("  ping  %s > %s", packet.Inner.Source, packet.Inner.Destination)
}

// ownerOf names a segment. The one that is no host's address ends the tunnel.
func (d *Paths) ownerOf(segment netip.Addr) string {
	network := d.lab.Topology
	for _, host := range network.Hosts {
		if slices.Contains(host.Loopback, segment) || slices.Contains(network.Addresses(host.Name), segment) {
			return host.Name
		}
	}
	return "unwrap, and deliver to the pod"
}
