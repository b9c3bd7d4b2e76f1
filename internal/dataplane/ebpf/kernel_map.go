package ebpf

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// kernelMap writes to one map. The kernel swaps each entry whole, so a packet sees the old or the new.
type kernelMap[K, V comparable] struct {
	name   string
	kernel *ebpf.Map
	// changes counts the writes and deletions.
	changes uint64
	// key and value are what the kernel is pointed at. Locals would each go to the heap.
	key   K
	value V
}

func (m *kernelMap[K, V]) put(key K, value V) error {
	m.key, m.value = key, value
	m.changes++
	if err := m.kernel.Put(&m.key, &m.value); errors.Is(err, unix.E2BIG) || errors.Is(err, unix.ENOSPC) {
		return fmt.Errorf("table %s is full at %d entries", m.name, m.kernel.MaxEntries())
	} else if err != nil {
		return fmt.Errorf("table %s: %w", m.name, err)
	}
	return nil
}

func (m *kernelMap[K, V]) delete(key K) error {
	m.key = key
	m.changes++
	if err := m.kernel.Delete(&m.key); err != nil && !errors.Is(err, ebpf.ErrKeyNotExist) {
		return fmt.Errorf("table %s: %w", m.name, err)
	}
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
