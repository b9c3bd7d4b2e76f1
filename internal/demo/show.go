package demo

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/fatih/color"
)

// Colour is left out where the output is not a terminal, or NO_COLOR is set.
var (
	bold   = color.New(color.Bold)
	lit    = color.New(color.Bold, color.FgGreen)
	quoted = color.New(color.FgCyan)
)

func (d *Demo) heading(text string) { fmt.Fprintf(d.Out, "\n%s\n\n", bold.Sprint(text)) }

// say prints indented lines.
func (d *Demo) say(format string, arguments ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, arguments...), "\n") {
		fmt.Fprintln(d.Out, strings.TrimRight("   "+line, " "))
	}
}

// showSighting draws the requests' path, and counts the packets on each link between routers.
func (d *Demo) showSighting(seen sighting) {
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
func (d *Demo) showPacket(seen sighting, h hop) {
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
func (d *Demo) ownerOf(segment netip.Addr) string {
	network := d.lab.Topology
	for _, host := range network.Hosts {
		if slices.Contains(host.Loopback, segment) || slices.Contains(network.Addresses(host.Name), segment) {
			return host.Name
		}
	}
	return "unwrap, and deliver to the pod"
}
