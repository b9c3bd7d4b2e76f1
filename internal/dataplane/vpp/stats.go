package vpp

import (
	"bytes"
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"time"

	"go.fd.io/govpp/adapter"
	"go.fd.io/govpp/adapter/statsclient"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/trace"
)

// dropReasons gives VPP's counters the names that eBPF has for the like.
var dropReasons = map[string]*regexp.Regexp{
	"ForgedSource":            regexp.MustCompile(`^/err/ip[46]-rx-urpf-strict/`),
	trace.ReasonEgressDenied:  regexp.MustCompile(`^/err/acl-plugin-in-.*/ACL deny packets`),
	trace.ReasonIngressDenied: regexp.MustCompile(`^/err/acl-plugin-out-.*/ACL deny packets`),
	"NoRoute":                 regexp.MustCompile(`^/err/(null-node/|ethernet-input/no error)`), // a route that drops names no cause
	"HopLimitExceeded":        regexp.MustCompile(`^/err/ip[46]-input/time_expired`),
	"TooBig":                  regexp.MustCompile(`^/err/ip[46]-input/mtu_exceeded`),
	"BadSRH":                  regexp.MustCompile(`^/err/sr-localsid.*/.*(No more segments|No SR header|segments left)`),
	"WrongPayload":            regexp.MustCompile(`^/err/sr-localsid.*/.*No inner IP header`),
	"QueueFull":               regexp.MustCompile(`^/err/.*-tx/(no free tx slots|tx frame not ready)`),
}

// castSuffix ends the names of the three counters that a counted device has.
var castSuffix = regexp.MustCompile(`-[a-z]+cast$`)

// Stats implements dataplane.DataPlane. The counters start again with each VPP, and while there is none there are none.
func (d *DataPlane) Stats() (dataplane.Stats, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	stats := dataplane.Stats{Drops: map[string]int64{}, Repairs: d.repairs, Proxies: map[netip.Addr]dataplane.ProxyCounts{}}
	if d.mirror == nil || d.mirror.life.Err() != nil {
		return stats, nil
	}
	entries, err := readCounters(filepath.Join(d.options.Dir, "stats.sock"))
	if err != nil {
		return stats, fmt.Errorf("reading VPP's counters: %w", err)
	}
	traffic := map[string]adapter.CombinedCounterStat{}
	for _, entry := range entries {
		switch counters := entry.Data.(type) {
		case adapter.CombinedCounterStat:
			name := castSuffix.ReplaceAllString(string(entry.Name), "-frames")
			traffic[name] = append(traffic[name], counters...)
		case adapter.SimpleCounterStat:
			if !counters.IsZero() {
				countDrops(stats.Drops, entry.Name, adapter.ReduceSimpleCounterStatIndex(counters, 0))
			}
		}
	}
	for sid, l := range d.layout.proxies {
		sent := traffic["/if/rx-frames"]
		if d.layout.memifs[l].L3 {
			sent = traffic["/if/rx"]
		}
		if i, exists := d.mirror.links.indexes[l]; exists {
			stats.Proxies[sid] = dataplane.ProxyCounts{Received: trafficOf(traffic["/if/tx"], i), Sent: trafficOf(sent, i)}
		}
	}
	return stats, nil
}

func readCounters(socket string) ([]adapter.StatEntry, error) {
	client := statsclient.NewStatsClient(socket, statsclient.SetSocketRetryTimeout(time.Millisecond))
	if err := client.Connect(); err != nil {
		return nil, err
	}
	defer func() { _ = client.Disconnect() }() // we only read
	entries, err := client.DumpStats("^/err/", "^/if/[rt]x$", "^/if/rx-.*cast$")
	for i := range entries {
		entries[i].Name = bytes.Clone(entries[i].Name) // which is in VPP's memory
	}
	return entries, err
}

func countDrops(drops map[string]int64, counter []byte, packets uint64) {
	for reason, counters := range dropReasons {
		if counters.Match(counter) {
			drops[reason] += int64(packets)
		}
	}
}

func trafficOf(byThread adapter.CombinedCounterStat, i index) (sum v1alpha1.Traffic) {
	for _, counters := range byThread {
		if int(i) < len(counters) {
			sum.Packets, sum.Bytes = sum.Packets+int64(counters[i].Packets()), sum.Bytes+int64(counters[i].Bytes())
		}
	}
	return sum
}
