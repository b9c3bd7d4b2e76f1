package plan

import "iter"

// keep returns a new slice of the items that are wanted.
func keep[T any](items []T, wanted func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// runs cuts a sorted slice wherever the key changes.
func runs[T any, K comparable](items []T, key func(T) K) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		start := 0
		for i := range items {
			if i+1 < len(items) && key(items[i+1]) == key(items[i]) {
				continue
			}
			if !yield(items[start : i+1]) {
				return
			}
			start = i + 1
		}
	}
}
