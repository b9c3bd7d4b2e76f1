package harness

import (
	"errors"
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Differ says how two values differ, if they do. Empty and nil count as the same.
func Differ[T any](want, got T) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{}, netip.Prefix{}), cmpopts.EquateEmpty()); diff != "" {
		return errors.New("(-want +got)\n" + diff)
	}
	return nil
}

// AwaitValue waits until get returns want.
func AwaitValue[T any](t testing.TB, what string, want T, get func() T) {
	t.Helper()
	Eventually(t, what, func() error { return Differ(want, get()) })
}
