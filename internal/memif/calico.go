package memif

import (
	"fmt"

	"sixlane.dev/sixlane/internal/dataplane"
)

const calicoAnnotation = "cni.projectcalico.org/vppInterfacesSpec"

// readCalico passes over the entries of other interfaces, which there may be kernel ones.
func readCalico(annotation, iface string) (*dataplane.Memif, error) {
	entries, err := readEntries(annotation)
	if err != nil {
		return nil, err
	}
	var m dataplane.Memif
	var rxSize, txSize int
	// Its directions are as VPP sees them.
	if err := readFields(entries[iface], []field{
		{"rx", zeroOr(queueCount(&m.TxQueues))}, {"tx", zeroOr(queueCount(&m.RxQueues))},
		{"rxqsz", zeroOr(queueSize(&rxSize))}, {"txqsz", zeroOr(queueSize(&txSize))},
		{"isl3", choice(&m.L3, "false", "true")},
		{"rxMode", func(string) error { return nil }}, // the chart's vpp.mode holds for every interface
	}); err != nil {
		return nil, fmt.Errorf("%s: %w", iface, err)
	}
	m.QueueSize = max(rxSize, txSize) // a memif's rings are all of one size
	return &m, nil
}

// zeroOr lets 0 stand for the default.
func zeroOr(read reader) reader {
	return func(text string) error {
		if text == "0" {
			return nil
		}
		return read(text)
	}
}
