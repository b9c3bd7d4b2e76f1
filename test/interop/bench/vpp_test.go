//go:build interop

package bench_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"sixlane.dev/sixlane/internal/bench"
	"sixlane.dev/sixlane/internal/lab"
	"sixlane.dev/sixlane/test/e2e/harness"
)

// The benchmark itself fails unless every packet arrives, and by the way that its variant claims.
func TestEveryVariantOfVPPCarriesItsTraffic(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	results, err := bench.RunVPP(t.Context(), bench.VPPOptions{
		Tests: []string{"local-pps", "tunnel-pps", "tcp", "local-9000", "tunnel-8870", "memory"}, Rounds: 2, Duration: 10 * time.Millisecond,
		Setting: bench.Setting{Progress: func(step string) { t.Log(step) }},
	})
	if errors.Is(err, lab.ErrNoVPP) {
		t.Skip(err)
	}
	harness.Must(t, err)
	harness.Must(t, bench.WriteJSON(io.Discard, results)) // which refuses a figure that is no number

	var page strings.Builder
	harness.Must(t, bench.WriteVPPMarkdown(&page, results))
	for _, want := range []string{"of `by-hand`", "of `af-packet-default-ipip`", "`tunnel-8870`", "`af-packet-tx`", "`memory-per-memif`"} {
		harness.Contains(t, page.String(), want)
	}
}
