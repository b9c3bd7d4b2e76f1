package lab

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"testing"

	"sixlane.dev/sixlane/internal/lab/capture"
	"sixlane.dev/sixlane/internal/lab/topology"
)

// testSIDs follows links that were unplugged and uplinks that were replaced, which must have got their SIDs back.
func testSIDs(t *testing.T, l *Lab) {
	expectAtR1(t, l, "5f00:0:8:e006:4:2:e007:1", "5f00:0:1::")

	other := netip.MustParsePrefix("fc00::/16")
	must(t, l.setLocatorBlock(other))
	must(t, l.waitForSIDs(t.Context(), other))
	expectAtR1(t, l, "fc00:8:e006:4:2:e007:1:0", "fc00:1::")
}

// expectAtR1 sends from worker2 to a container, whose way is r8, r6, r4, r3, r2, r7, r2, r1.
func expectAtR1(t *testing.T, l *Lab, container, last string) {
	t.Helper()
	taps := map[string]*capture.Capture{}
	for router, device := range map[string]string{"r6": "to-r8", "r4": "to-r6", "r7": "to-r2", "r1": "to-r2"} {
		must(t, l.Do(router, func() (err error) { taps[router], err = capture.Open(device); return err }))
		defer taps[router].Close()
	}
	client, err := l.Dial(t.Context(), topology.Worker2, "udp", net.JoinHostPort(container, "9"))
	must(t, err)
	defer client.Close()
	must(t, waitFor(t.Context(), "a packet for "+container, 5*kernelPoll, func(context.Context) error {
		client.Write([]byte("x")) //nolint:errcheck // an earlier one may have been refused
		for router, tap := range taps {
			packets, err := tap.Drain()
			must(t, err)
			if !slices.ContainsFunc(packets, func(p capture.Packet) bool {
				return !p.Outgoing && p.Outer.Source == l.NodeAddresses(topology.Worker2)[0] &&
					(router != "r1" || p.Outer.Destination == netip.MustParseAddr(last))
			}) {
				return fmt.Errorf("%s saw none", router)
			}
		}
		return nil
	}))
}
