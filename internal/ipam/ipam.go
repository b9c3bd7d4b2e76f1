// Package ipam leases the addresses of a node's pod blocks to pod interfaces.
package ipam

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"go4.org/netipx"

	"sixlane.dev/sixlane/internal/statefile"
)

// ErrExhausted means that the blocks of one family have no free address.
var ErrExhausted = errors.New("no free address")

// Holder is one interface of one sandbox. A pod's name is no part of it: a new pod may take an old one's name
// before the old one's DEL has come.
type Holder struct {
	ContainerID string `json:"containerID"`
	Interface   string `json:"interface"`
}

// Lease is a holder's addresses, and what else must be known of it after a restart.
type Lease struct {
	Holder
	Addresses []netip.Addr `json:"addresses"`
	// Configuration is the name of the CNI configuration that made it.
	Configuration string `json:"configuration"`
	// Pod is NAMESPACE/NAME.
	Pod   string `json:"pod,omitempty"`
	Netns string `json:"netns"`
	// LimitsIngress and LimitsEgress say what the bandwidth plugin does to the interface.
	LimitsIngress bool `json:"limitsIngress,omitempty"`
	LimitsEgress  bool `json:"limitsEgress,omitempty"`
}

// ledger is version 1 of leases.json.
type ledger struct {
	Leases []Lease `json:"leases"`
	// Latest are the addresses given last. The search goes on from there, so that a freed address rests as long as
	// it can: other pods and conntrack may still remember it.
	Latest []netip.Addr `json:"latest"`
}

// Pool is a node's leases. It is safe for concurrent use.
type Pool struct {
	mu     sync.Mutex
	file   statefile.File[ledger]
	ledger ledger
}

func ledgerIn(stateDir string) statefile.File[ledger] {
	return statefile.File[ledger]{Path: filepath.Join(stateDir, "leases.json"), Version: 1}
}

// Remove forgets the leases that are kept in a folder.
func Remove(stateDir string) error { return os.RemoveAll(ledgerIn(stateDir).Path) }

// Open reads the leases that are kept in a folder.
func Open(stateDir string) (*Pool, error) {
	pool := &Pool{file: ledgerIn(stateDir)}
	var err error
	if pool.ledger, err = pool.file.Read(); err != nil {
		return nil, fmt.Errorf("address leases: %w", err)
	}
	return pool, nil
}

// Acquire completes a lease with one address of each family that the blocks have. It is on disk when this returns.
func (p *Pool) Acquire(lease Lease, blocks []netip.Prefix) (Lease, error) {
	p.mu.Lock()
	defer p.mu.Unlock()

	taken := map[netip.Addr]bool{}
	for _, held := range p.ledger.Leases {
		if held.Holder == lease.Holder {
			return Lease{}, fmt.Errorf("sandbox %s already has an interface %s", lease.ContainerID, lease.Interface)
		}
		for _, addr := range held.Addresses {
			taken[addr] = true
		}
	}

	lease.Addresses = nil
	for _, isFamily := range []func(netip.Addr) bool{netip.Addr.Is4, netip.Addr.Is6} {
		family := slices.DeleteFunc(slices.Clone(blocks), func(block netip.Prefix) bool { return !isFamily(block.Addr()) })
		if len(family) == 0 {
			continue
		}
		addr, ok := firstFree(family, p.ledger.Latest, taken)
		if !ok {
			return Lease{}, fmt.Errorf("%w in this node's pod blocks %v", ErrExhausted, family)
		}
		lease.Addresses = append(lease.Addresses, addr)
	}
	if len(lease.Addresses) == 0 {
		return Lease{}, fmt.Errorf("%w: this node has no pod block", ErrExhausted)
	}
	return lease, p.store(ledger{Leases: append(slices.Clone(p.ledger.Leases), lease), Latest: lease.Addresses})
}

// firstFree goes once round the blocks, from just after the latest address.
func firstFree(blocks []netip.Prefix, latest []netip.Addr, taken map[netip.Addr]bool) (netip.Addr, bool) {
	var ranges []netipx.IPRange
	for _, block := range blocks {
		ranges = append(ranges, podRange(block))
	}
	for _, addr := range latest {
		if i := slices.IndexFunc(ranges, func(r netipx.IPRange) bool { return r.Contains(addr) }); i >= 0 {
			rest := netipx.IPRangeFrom(addr.Next(), ranges[i].To())
			ranges = slices.Concat([]netipx.IPRange{rest}, ranges[i+1:], ranges[:i+1])
		}
	}
	for _, r := range ranges {
		for addr := r.From(); r.Contains(addr); addr = addr.Next() {
			if !taken[addr] {
				return addr, true
			}
		}
	}
	return netip.Addr{}, false
}

// Release ends the holders' leases, where they have any.
func (p *Pool) Release(holders ...Holder) error {
	p.mu.Lock()
	defer p.mu.Unlock()

	kept := slices.DeleteFunc(slices.Clone(p.ledger.Leases), func(lease Lease) bool { return slices.Contains(holders, lease.Holder) })
	if len(kept) == len(p.ledger.Leases) {
		return nil
	}
	return p.store(ledger{Leases: kept, Latest: p.ledger.Latest})
}

func (p *Pool) store(next ledger) error {
	if err := p.file.Write(next); err != nil {
		return fmt.Errorf("address leases: %w", err)
	}
	p.ledger = next
	return nil
}

// Leases returns the leases, oldest first. The caller must not change them.
func (p *Pool) Leases() []Lease {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ledger.Leases
}

// Used counts a block's leased addresses.
func (p *Pool) Used(block netip.Prefix) int64 {
	var used int64
	for _, lease := range p.Leases() {
		if slices.ContainsFunc(lease.Addresses, block.Contains) {
			used++
		}
	}
	return used
}
