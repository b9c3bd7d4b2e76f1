// Package demo_test runs what a newcomer runs first.
package demo_test

import (
	"testing"

	"sixlane.dev/sixlane/test/e2e/harness"
)

func TestTheDemoAndAllThatItSuggestsWorkAwayFromTheCheckout(t *testing.T) {
	demo := harness.PlayDemo(t, "demo")
	harness.Contains(t, demo.Shown+demo.FollowSuggestions(t),
		"over r2-r7", "have moved to r5", "take different paths", "r3 → r4 → r6 → r8", "The outage lasted",
		"waypoint", "Sixlane is ready", "3 packets captured", "patched")
}
