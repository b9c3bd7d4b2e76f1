package ebpf

import (
	"errors"
	"fmt"
	"hash/maphash"
	"reflect"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// table brings one map from what it holds to what is wanted. It is given values of type S, and encodes them as V.
type table[K comparable, S any, V comparable] struct {
	name   string
	kernel *ebpf.Map
	encode func(S) V
	wanted map[K]S
	// held has a digest of each value that the kernel has, as far as we know. It is nil until first read.
	held map[K]uint64
	// settled is not nil where a key always has the same value. It has those that need not be encoded again.
	settled map[K]bool
	// changes counts the writes and deletions.
	changes uint64
	// written and pruned spare a large table from being compared again while nothing has changed.
	written, pruned bool
	// key and value are what the kernel is pointed at. Locals would go to the heap, once for each entry compared.
	key   K
	value V
}

// plainTable is one whose values are given as the kernel has them.
type plainTable[K, V comparable] = table[K, V, V]

func newPlainTable[K, V comparable](name string, kernel *ebpf.Map) plainTable[K, V] {
	return plainTable[K, V]{name: name, kernel: kernel, encode: func(value V) V { return value }}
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
		clear(t.settled)
	}
	return drifted, nil
}

// write adds and changes entries. The kernel swaps each one whole, so a packet sees the old or the new.
func (t *table[K, S, V]) write() error {
	if t.written {
		return nil
	}
	for key, wanted := range t.wanted {
		if t.settled[key] {
			continue
		}
		if err := t.put(key, t.encode(wanted)); errors.Is(err, unix.E2BIG) || errors.Is(err, unix.ENOSPC) {
			return fmt.Errorf("table %s is full at %d entries", t.name, t.kernel.MaxEntries())
		} else if err != nil {
			return fmt.Errorf("table %s: %w", t.name, err)
		}
		if t.settled != nil {
			t.settled[key] = true
		}
	}
	t.written = true
	return nil
}

func (t *table[K, S, V]) put(key K, value V) error {
	digest := maphash.Comparable(digestSeed, value)
	if held, ok := t.held[key]; ok && held == digest {
		return nil
	}
	t.key, t.value = key, value
	if err := t.kernel.Put(&t.key, &t.value); err != nil {
		return err
	}
	t.held[key] = digest
	t.changes++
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
		if err := t.kernel.Delete(key); err != nil && !errors.Is(err, ebpf.ErrKeyNotExist) {
			return fmt.Errorf("table %s: %w", t.name, err)
		}
		delete(t.held, key)
		delete(t.settled, key)
		t.changes++
	}
	t.pruned = true
	return nil
}

// eachEntry visits a map in batches. Unlike an iterator it does not start over when packets evict entries.
func eachEntry[K, V comparable](m *ebpf.Map, visit func(K, V)) error {
	const batchBytes = 64 << 10
	batch := batchBytes / (m.KeySize() + m.ValueSize())
	keys, values := make([]K, batch), make([]V, batch)
	var cursor ebpf.MapBatchCursor
	for {
		count, err := m.BatchLookup(&cursor, keys, values, nil)
		for i := range count {
			visit(keys[i], values[i])
		}
		if errors.Is(err, ebpf.ErrKeyNotExist) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
