package ebpf

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/cilium/ebpf"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
)

// proxyTable starts a proxy's counts from zero, since another may have had its number.
type proxyTable struct {
	plainTable[uint32, bpfProxy]
	counts *ebpf.Map
}

func (t *proxyTable) write() (err error) {
	for key, proxy := range t.wanted {
		if _, held := t.held[key]; !held {
			err = errors.Join(err, t.counts.Put(uint32(proxy.Number), make([]bpfProxyCounts, ebpf.MustPossibleCPU())))
		}
	}
	return errors.Join(err, t.plainTable.write())
}

func (d *DataPlane) proxyCounts() (map[netip.Addr]dataplane.ProxyCounts, error) {
	all := make(map[netip.Addr]dataplane.ProxyCounts, len(d.state.Chains.Proxies))
	add := func(sum *v1alpha1.Traffic, packets, bytes uint64) {
		sum.Packets, sum.Bytes = sum.Packets+int64(packets), sum.Bytes+int64(bytes)
	}
	for sid, proxy := range d.state.Chains.Proxies {
		var perCPU []bpfProxyCounts
		if err := d.objects.ProxyCounts.Lookup(uint32(proxy.Number), &perCPU); err != nil {
			return nil, fmt.Errorf("chains' counters: %w", err)
		}
		var sum dataplane.ProxyCounts
		for _, counts := range perCPU {
			add(&sum.Received, counts.Received.Packets, counts.Received.Bytes)
			add(&sum.Sent, counts.Sent.Packets, counts.Sent.Bytes)
		}
		all[sid] = sum
	}
	return all, nil
}
