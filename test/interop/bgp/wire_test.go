//go:build interop

package bgp

import (
	"slices"
	"testing"

	"sixlane.dev/sixlane/test/e2e/harness"
	"sixlane.dev/sixlane/test/interop/bgpwire"
)

// watchSessions captures what a router exchanges with the rest of the backbone.
func watchSessions(t *testing.T, router string) *harness.Capture {
	t.Helper()
	return harness.Host(t, router).Capture(t, harness.AnyInterface)
}

// withdrawals returns the addresses of the prefixes that were withdrawn in some segments, in order.
func withdrawals(t *testing.T, packets []harness.Packet) (prefixes []string) {
	t.Helper()
	fields := []string{"bgp.withdrawn_prefix", "bgp.mp_unreach_nlri_ipv4_prefix", "bgp.mp_unreach_nlri_ipv6_prefix"}
	for _, d := range bgpwire.Tshark(t, bgpwire.MessagesIn(t, packets), fields...) {
		for _, field := range fields {
			prefixes = append(prefixes, d[field]...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(prefixes)))
}
