// Package proptest runs property tests from a fixed seed, so that a run says the same today and tomorrow.
package proptest

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Check tests a property. To explore, pass another seed: go test -rapid.seed=7 -rapid.checks=10000.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == seed.DefValue {
		if err := seed.Value.Set("6"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}
