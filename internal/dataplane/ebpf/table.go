package ebpf

import (
	"fmt"
	"hash/maphash"
	"reflect"

	"github.com/cilium/ebpf"
)

// table brings one map from what it holds to what is wanted. It is given values of type S, and encodes them as V.
type table[K comparable, S any, V comparable] struct {
	kernelMap[K, V]
	encode func(S) V
	wanted map[K]S
	// held has a digest of each value that the kernel has, as far as we know. It is nil until first read.
	held map[K]uint64
	// written and pruned spare a large table from being compared again while nothing has changed.
	written, pruned bool
}

func newTable[K comparable, S any, V comparable](name string, kernel *ebpf.Map, encode func(S) V) table[K, S, V] {
	return table[K, S, V]{kernelMap: kernelMap[K, V]{name: name, kernel: kernel}, encode: encode}
}

// plainTable is one whose values are given as the kernel has them.
type plainTable[K, V comparable] = table[K, V, V]

func newPlainTable[K, V comparable](name string, kernel *ebpf.Map) plainTable[K, V] {
	return newTable[K](name, kernel, func(value V) V { return value })
}

var digestSeed = maphash.MakeSeed()

// want takes the very map of last time for no change, so callers must not alter one that they have given.
func (t *table[K, S, V]) want(entries map[K]S) {
	if reflect.ValueOf(entries).Pointer() != reflect.ValueOf(t.wanted).Pointer() {
		t.wanted, t.written, t.pruned = entries, false, false
	}
}

// readBack learns what the kernel really has, and counts the entries that are not as we left them.
func (t *table[K, S, V]) readBack() (drifted int64, err error) {
	actual := make(map[K]uint64, len(t.held))
	if err := eachEntry(t.kernel, func(key K, value V) { actual[key] = maphash.Comparable(digestSeed, value) }); err != nil {
		return 0, fmt.Errorf("table %s: %w", t.name, err)
	}

	if t.held != nil {
		for key, digest := range actual {
			if held, ok := t.held[key]; !ok || held != digest {
				drifted++
			}
			delete(t.held, key)
		}
		drifted += int64(len(t.held))
	}
	if t.held = actual; drifted > 0 {
		t.written, t.pruned = false, false
	}
	return drifted, nil
}

// write adds and changes entries.
func (t *table[K, S, V]) write() error {
	if t.written {
		return nil
	}
	for key, wanted := range t.wanted {
		value := t.encode(wanted)
		digest := maphash.Comparable(digestSeed, value)
		if held, ok := t.held[key]; ok && held == digest {
			continue
		}
		if err := t.put(key, value); err != nil {
			return err
		}
		t.held[key] = digest
	}
	t.written = true
	return nil
}

// prune removes the entries that are not wanted.
func (t *table[K, S, V]) prune() error {
	if t.pruned {
		return nil
	}
	for key := range t.held {
		if _, ok := t.wanted[key]; ok {
			continue
		}
		if err := t.delete(key); err != nil {
			return err
		}
		delete(t.held, key)
	}
	t.pruned = true
	return nil
}
