package dataplane

import (
	"cmp"
	"iter"
	"net/netip"
	"slices"
)

// Nested yields each prefix with the longest other that holds it, if any does, and holders before what they hold. A
// data plane asks only the longest prefix, so that must be given what its holders have.
func Nested(prefixes iter.Seq[netip.Prefix]) iter.Seq2[netip.Prefix, netip.Prefix] {
	return func(yield func(prefix, holder netip.Prefix) bool) {
		holders := []netip.Prefix{{}}
		for _, prefix := range slices.SortedFunc(prefixes, func(a, b netip.Prefix) int {
			return cmp.Or(a.Addr().Compare(b.Addr()), cmp.Compare(a.Bits(), b.Bits()))
		}) {
			for len(holders) > 1 && !holders[len(holders)-1].Overlaps(prefix) {
				holders = holders[:len(holders)-1]
			}
			if !yield(prefix, holders[len(holders)-1]) {
				return
			}
			holders = append(holders, prefix)
		}
	}
}
