// Package maglev fills the lookup table of Eisenbud et al., "Maglev: A Fast and Reliable Software Network Load
// Balancer" (NSDI 2016), §3.4. Every node makes the same table from the same backends, each backend gets an even
// share, and a change of one moves few of the others' slots.
package maglev

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
)

// MaxBackends is the most that a table can name.
const MaxBackends = 65521

// Size returns the number of slots for that many backends. It must be prime. A new size moves nearly every slot, so
// there are only three.
func Size(backends int) int {
	switch {
	case backends <= 1:
		return backends
	case backends <= 64:
		return 983
	case backends <= 1024:
		return 16381
	}
	return MaxBackends
}

// preference walks through all slots, in an order that depends on its backend alone.
type preference struct{ next, skip uint32 }

func preferenceOf(backend netip.AddrPort, size uint32) preference {
	address := backend.Addr().As16()
	digest := sha256.Sum256(binary.BigEndian.AppendUint16(address[:], backend.Port()))
	return preference{binary.BigEndian.Uint32(digest[:]) % size, binary.BigEndian.Uint32(digest[4:])%(size-1) + 1}
}

// Table returns the index of each slot's backend. The backends must be sorted, and at most MaxBackends.
func Table(backends []netip.AddrPort) []uint16 {
	size := Size(len(backends))
	table := make([]uint16, size)
	if size <= 1 {
		return table
	}
	preferences := make([]preference, len(backends))
	for i, backend := range backends {
		preferences[i] = preferenceOf(backend, uint32(size))
	}

	taken := make([]bool, size)
	for turn := range size {
		i := turn % len(backends)
		p := &preferences[i]
		for taken[p.next] {
			p.next = (p.next + p.skip) % uint32(size)
		}
		table[p.next], taken[p.next] = uint16(i), true
	}
	return table
}
