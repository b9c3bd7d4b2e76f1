package bench

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"

	"github.com/cilium/ebpf"

	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/lab"
)

// This file reads a node's maps from the kernel, so that no figure rests on the agent's word.

// policyTable is a node's map of SR policies.
type policyTable struct{ *ebpf.Map }

// policyKey is struct policy_key.
type policyKey struct {
	Endpoint      [16]byte
	Color, Family uint32
}

func pinnedMaps(l *lab.Lab, node, pattern string) ([]string, error) {
	root, err := rootOf(l, node)
	if err != nil {
		return nil, err
	}
	pins, err := filepath.Glob(filepath.Join(root, config.PinDir, "maps", "*", pattern))
	if err == nil && len(pins) == 0 {
		err = fmt.Errorf("%s has no pinned map %q", node, pattern)
	}
	return pins, err
}

func openPolicyTable(l *lab.Lab, node string) (*policyTable, error) {
	pins, err := pinnedMaps(l, node, "policies")
	if err != nil {
		return nil, err
	}
	m, err := ebpf.LoadPinnedMap(pins[0], &ebpf.LoadPinOptions{ReadOnly: true})
	return &policyTable{m}, annotate("opening "+pins[0], err)
}

// count is exact only while the table is left alone: a walk starts again when its key is deleted.
func (t *policyTable) count() (entries int, err error) {
	var key policyKey
	for err = t.NextKey(nil, &key); err == nil; err = t.NextKey(&key, &key) {
		entries++
	}
	if errors.Is(err, ebpf.ErrKeyNotExist) {
		return entries, nil
	}
	return 0, fmt.Errorf("counting SR policies: %w", err)
}

// colorsThrough counts the distinct colours whose active path has a waypoint.
func (t *policyTable) colorsThrough(waypoint netip.Addr) (int, error) {
	colors := map[uint32]bool{}
	var key policyKey
	path := make([]byte, t.ValueSize())
	entries := t.Iterate()
	for entries.Next(&key, path) {
		if bytes.Contains(path, waypoint.AsSlice()) {
			colors[key.Color] = true
		}
	}
	return len(colors), annotate("reading SR policies", entries.Err())
}

// mapMegabytes adds up what the kernel says that a node's maps take.
func mapMegabytes(l *lab.Lab, node string) (float64, error) {
	pins, err := pinnedMaps(l, node, "*")
	if err != nil {
		return 0, err
	}
	var total uint64
	for _, pin := range pins {
		size, err := mapBytes(pin)
		if err != nil {
			return 0, annotate(pin, err)
		}
		total += size
	}
	return float64(total) / 1e6, nil
}

func mapBytes(pin string) (uint64, error) {
	m, err := ebpf.LoadPinnedMap(pin, &ebpf.LoadPinOptions{ReadOnly: true})
	if err != nil {
		return 0, err
	}
	defer m.Close()
	info, err := m.Info()
	if err != nil {
		return 0, err
	}
	size, known := info.Memlock()
	if !known {
		return 0, errors.New("the kernel does not give its size")
	}
	return size, nil
}
