package ebpf

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// table brings one map from what it holds to what is wanted.
type table[K, V comparable] struct {
	name   string
	kernel *ebpf.Map
	wanted map[K]V
	// held is what the kernel has, as far as we know. It is nil until first read.
	held map[K]V
}

// readBack learns what the kernel really has, and counts the entries that are not as we left them.
func (t *table[K, V]) readBack() (drifted int64, err error) {
	actual := make(map[K]V, len(t.held))
	var key K
	var value V
	entries := t.kernel.Iterate()
	for entries.Next(&key, &value) {
		actual[key] = value
	}
	if err := entries.Err(); err != nil {
		return 0, fmt.Errorf("table %s: %w", t.name, err)
	}

	if t.held != nil {
		for key, value := range actual {
			if held, ok := t.held[key]; !ok || held != value {
				drifted++
			}
			delete(t.held, key)
		}
		drifted += int64(len(t.held))
	}
	t.held = actual
	return drifted, nil
}

// write adds and changes entries. The kernel swaps each one whole, so a packet sees the old or the new.
func (t *table[K, V]) write() error {
	for key, value := range t.wanted {
		if held, ok := t.held[key]; ok && held == value {
			continue
		}
		if err := t.put(key, value); errors.Is(err, unix.E2BIG) || errors.Is(err, unix.ENOSPC) {
			return fmt.Errorf("table %s is full at %d entries", t.name, t.kernel.MaxEntries())
		} else if err != nil {
			return fmt.Errorf("table %s: %w", t.name, err)
		}
	}
	return nil
}

func (t *table[K, V]) put(key K, value V) error {
	err := t.kernel.Put(&key, &value)
	if err == nil {
		t.held[key] = value
	}
	return err
}

// prune removes the entries that are not wanted.
func (t *table[K, V]) prune() error {
	for key := range t.held {
		if _, ok := t.wanted[key]; ok {
			continue
		}
		if err := t.kernel.Delete(key); err != nil && !errors.Is(err, ebpf.ErrKeyNotExist) {
			return fmt.Errorf("table %s: %w", t.name, err)
		}
		delete(t.held, key)
	}
	return nil
}

// eachEntry visits a hash map in batches. Unlike an iterator it does not start over when packets evict entries.
func eachEntry[K, V comparable](m *ebpf.Map, visit func(K, V)) error {
	const batch = 1024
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
