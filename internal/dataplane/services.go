package dataplane

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"slices"
	"time"
)

// Protocol is an IP protocol that has ports.
type Protocol uint8

// The protocols of Services and NetworkPolicies.
const (
	TCP  Protocol = 6
	UDP  Protocol = 17
	SCTP Protocol = 132
)

// Protocols has them by Kubernetes' names.
var Protocols = map[string]Protocol{"TCP": TCP, "UDP": UDP, "SCTP": SCTP}

// Frontend is one port of one address of a Service.
type Frontend struct {
	Network  Network
	Address  netip.AddrPort
	Protocol Protocol
	// FromTunnel is for the clients in a tenant's VPN, and not for the node's pods.
	FromTunnel bool
}

// Service says where a frontend's flows go. With no backends in its pool, it refuses them.
type Service struct {
	// Name is NAMESPACE/NAME.
	Name string
	Pool *Pool
	// Affinity, if not 0, is how long after a client's last new flow the next still goes to the same backend.
	Affinity time.Duration
	// Proxied leaves the flows to kube-proxy. NetworkPolicy still needs to know where they might go.
	Proxied bool
	// OfTenant marks the frontend that keeps the default network's pods from a tenant's Service.
	OfTenant bool
}

// Pool is a set of backends.
type Pool struct {
	// ID is the same for the same contents, and never 0.
	ID uint64
	// Backends take new flows. Draining ones only keep those that they have. Both are sorted.
	Backends, Draining []netip.AddrPort
}

// NewPool takes backends in any order, and with repeats. Those that take new flows may be among the serving too.
func NewPool(backends, serving []netip.AddrPort) *Pool {
	pool := &Pool{Backends: sortedSet(backends)}
	for _, backend := range sortedSet(serving) {
		if _, takesNew := slices.BinarySearchFunc(pool.Backends, backend, netip.AddrPort.Compare); !takesNew {
			pool.Draining = append(pool.Draining, backend)
		}
	}

	contents := binary.BigEndian.AppendUint32(nil, uint32(len(pool.Backends)))
	for _, backend := range slices.Concat(pool.Backends, pool.Draining) {
		address := backend.Addr().As16()
		contents = binary.BigEndian.AppendUint16(append(contents, address[:]...), backend.Port())
	}
	pool.ID = IDOf(contents)
	return pool
}

func sortedSet(backends []netip.AddrPort) []netip.AddrPort {
	return slices.Compact(slices.SortedFunc(slices.Values(backends), netip.AddrPort.Compare))
}

// IDOf names something for its contents, so that no name need be remembered. It is never 0. The hash is a strong one,
// or a tenant could make its object take the place of another's.
func IDOf(contents []byte) uint64 {
	digest := sha256.Sum256(contents)
	return max(binary.BigEndian.Uint64(digest[:]), 1)
}
