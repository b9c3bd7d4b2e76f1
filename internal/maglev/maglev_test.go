package maglev

import (
	"math/big"
	"net/netip"
	"slices"
	"testing"
)

func someBackends(count int) (backends []netip.AddrPort) {
	for address := netip.MustParseAddr("10.244.0.1"); len(backends) < count; address = address.Next() {
		backends = append(backends, netip.AddrPortFrom(address, 8080))
	}
	return backends
}

func TestSharesDifferByOneSlotAtMost(t *testing.T) {
	for _, count := range []int{1, 2, 3, 64, 65, 1024, 1025, MaxBackends} {
		table, shares := Table(someBackends(count)), make([]int, count)
		for _, backend := range table {
			shares[backend]++
		}
		if least, most := slices.Min(shares), slices.Max(shares); least == 0 || most-least > 1 {
			t.Errorf("%d backends have from %d to %d slots", count, least, most)
		}
		if count > 1 && !big.NewInt(int64(len(table))).ProbablyPrime(0) {
			t.Errorf("%d is not prime", len(table))
		}
	}
}

func TestOneBackendLessMovesFewOfTheOthersSlots(t *testing.T) {
	for _, count := range []int{3, 10, 64, 500} {
		backends := someBackends(count)
		fewer := slices.Delete(slices.Clone(backends), 1, 2)
		before, after, moved := Table(backends), Table(fewer), 0
		for slot := range before {
			if before[slot] != 1 && backends[before[slot]] != fewer[after[slot]] {
				moved++
			}
		}
		t.Logf("%d backends: %.1f%% of the slots moved needlessly", count, 100*float64(moved)/float64(len(before)))
		if moved > len(before)/20 {
			t.Errorf("%d backends: %d of %d slots moved needlessly", count, moved, len(before))
		}
	}
}

// Nodes of different releases must agree during an upgrade.
func TestTheTableIsFrozen(t *testing.T) {
	if got, want := Table(someBackends(5))[:16], []uint16{0, 0, 3, 4, 3, 0, 4, 3, 0, 3, 1, 1, 1, 1, 3, 4}; !slices.Equal(got, want) {
		t.Errorf("got %#v", got)
	}
}
