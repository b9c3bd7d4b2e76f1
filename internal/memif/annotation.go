package memif

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
)

// readOwn returns nil if there is no entry for the interface. It checks every entry, since a slip may be in the name.
func readOwn(annotation, iface string) (found *dataplane.Memif, err error) {
	entries, err := readEntries(annotation)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if !Is(name) {
			return nil, fmt.Errorf("%.32q is no memif: the keys are interfaces whose names start with %s", name, v1alpha1.MemifPrefix)
		}
		var m dataplane.Memif
		var queues int
		if err := readFields(entries[name], []field{
			{"layer", choice(&m.L3, "L2", "L3")}, {"role", choice(&m.PodListens, "client", "server")},
			{"queues", queueCount(&queues)}, {"rxQueues", queueCount(&m.RxQueues)}, {"txQueues", queueCount(&m.TxQueues)},
			{"queueSize", queueSize(&m.QueueSize)},
		}); err != nil {
			return nil, fmt.Errorf("%.32s: %w", name, err)
		}
		if m.RxQueues, m.TxQueues = cmp.Or(m.RxQueues, queues), cmp.Or(m.TxQueues, queues); name == iface {
			found = &m
		}
	}
	return found, nil
}
