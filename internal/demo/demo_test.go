package demo

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/fatih/color"

	"sixlane.dev/sixlane/internal/lab/capture"
	"sixlane.dev/sixlane/internal/lab/topology"
)

func pingsAlong(p path, segments ...netip.Addr) crossings {
	c := crossings{}
	for _, h := range p.hops() {
		c[h] = slices.Repeat([]capture.Packet{{Segments: segments}}, pings)
	}
	return c
}

func TestOnlyTrafficThatMovedPasses(t *testing.T) {
	lossy, leaky := pingsAlong(pathViaR5, r5), pingsAlong(pathViaR5, r5)
	lossy[hop{"r6", "r8"}] = lossy[hop{"r6", "r8"}][1:]
	leaky[hop{"r2", "r7"}] = make([]capture.Packet, 1)

	if err := pingsAlong(pathViaR5, r5).steeredAlong(pathViaR5, r5); err != nil {
		t.Errorf("traffic that moved: %v", err)
	}
	for want, seen := range map[string]crossings{
		"0 of 20 crossed worker1-r3": {},
		"0 of 20 crossed r3-r4":      pingsAlong(shortestPath, r5),
		"19 of 20 crossed r6-r8":     lossy,
		"1 crossed r2-r7":            leaky,
		"without fcff:5::1":          pingsAlong(pathViaR5),
	} {
		if err := seen.steeredAlong(pathViaR5, r5); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestThePictureLightsThePath(t *testing.T) {
	color.NoColor = true
	const want = `     r1 ─── r2 ─────────────────── r7 ─── r8 ═══ worker2
            │                      │      ║
worker1 ═══ r3 ═══ r4 ──────────── r6 ════╝
                   ║               ║
                   ╚═════ r5 ══════╝`
	if got := drawBackbone(pingsAlong(pathViaR5)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestThePictureHasOnlyRealLinks(t *testing.T) {
	for _, link := range linkOfLetter {
		if _, err := topology.Backbone().Link(link.from, link.to); err != nil {
			t.Error(err)
		}
	}
}
