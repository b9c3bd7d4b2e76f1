package ebpf

import (
	"encoding/binary"
	"net/netip"
	"time"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/maglev"
)

const pageSlots = len(bpfMaglevPage{}.Backends)

// page is one page of a pool's Maglev table. It is computed only to be written, since each takes two kilobytes.
type page struct {
	pool  *dataplane.Pool
	index int
}

func encodePage(p page) (encoded bpfMaglevPage) {
	copy(encoded.Backends[:], maglev.Table(p.pool.Backends)[p.index*pageSlots:])
	return encoded
}

type encodedServices struct {
	services map[bpfFrontend]bpfService
	pages    map[bpfPoolIndex]page
	backends map[bpfPoolIndex]bpfBackend
	members  map[bpfMember]bool
}

func encodeServices(services map[dataplane.Frontend]dataplane.Service) encodedServices {
	e := encodedServices{
		make(map[bpfFrontend]bpfService, len(services)), map[bpfPoolIndex]page{}, map[bpfPoolIndex]bpfBackend{}, map[bpfMember]bool{},
	}
	for frontend, service := range services {
		key := bpfFrontend{
			Address: encodeAddr(frontend.Address.Addr()), Network: uint32(frontend.Network),
			Port: networkOrder(frontend.Address.Port()), Protocol: uint16(frontend.Protocol),
		}
		e.services[key] = bpfService{
			Pool: service.Pool.ID, Slots: uint32(maglev.Size(len(service.Pool.Backends))),
			Affinity: ticksIn(service.Affinity), Proxied: service.Proxied,
		}
		e.addPool(service.Pool)
	}
	return e
}

func (e encodedServices) addPool(pool *dataplane.Pool) {
	for i := 0; len(pool.Backends) > 1 && i*pageSlots < maglev.Size(len(pool.Backends)); i++ {
		e.pages[bpfPoolIndex{Pool: pool.ID, Index: uint64(i)}] = page{pool, i}
	}
	for i, backend := range pool.Backends {
		e.backends[bpfPoolIndex{Pool: pool.ID, Index: uint64(i)}] = encodeBackend(backend)
		e.members[bpfMember{Pool: pool.ID, Backend: encodeBackend(backend)}] = true
	}
	for _, backend := range pool.Draining {
		e.members[bpfMember{Pool: pool.ID, Backend: encodeBackend(backend)}] = false
	}
}

func encodeBackend(backend netip.AddrPort) bpfBackend {
	return bpfBackend{Address: encodeAddr(backend.Addr()), Port: networkOrder(backend.Port())}
}

// networkOrder is its own inverse.
func networkOrder(port uint16) uint16 {
	return binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, port))
}

// tick is the programs' unit of time.
const tick time.Duration = 1 << 30

// ticksIn rounds up, so that nothing ends early.
func ticksIn(d time.Duration) uint32 { return uint32((d + tick - 1) / tick) }
