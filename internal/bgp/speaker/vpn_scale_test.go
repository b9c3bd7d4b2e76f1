package speaker

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/testenv"
)

const fullTable = 100_000

// watchMemory returns what reports the growth of the heap, and the peak of the whole process at the agent's GOGC.
func watchMemory(b *testing.B) func() {
	usual := debug.SetGCPercent(50)
	b.Cleanup(func() { debug.SetGCPercent(usual) })
	debug.FreeOSMemory()
	testenv.Must(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)) // resets VmHWM
	before := heapMB()
	return func() {
		b.ReportMetric(peakMB(b), "peak-RSS-MB")
		b.ReportMetric(heapMB()-before, "heap-MB")
	}
}

func peakMB(b *testing.B) float64 {
	status, err := os.ReadFile("/proc/self/status")
	testenv.Must(b, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes float64
	_, err = fmt.Sscan(rest, &kilobytes)
	testenv.Must(b, err)
	return kilobytes * 1024 / 1e6
}

// vpnTableOf gives each route a label of its own or all the same, and packs so many into an UPDATE.
func vpnTableOf(ownLabels bool, packed int) (messages []byte) {
	sid := prefixSID(l3Of(sidInformation("fca1 a2a3 a4a5 0000 08a9 aaab acad aeaf", structureOf("20 10 14 00 14 30"))))
	for hosts := range slices.Chunk(upTo(fullTable), packed) {
		var nlri strings.Builder
		for _, n := range hosts {
			label := sid1Label
			if ownLabels {
				label = fmt.Sprintf("%05x1", n)
			}
			nlri.WriteString(hostNLRI(label, n))
		}
		messages = append(messages, update(internal+vpnReach(vpnIPv4, nlri.String())+communities(blueHex)+sid)...)
	}
	return messages
}

// BenchmarkHearVPN reads the RIB at every change, as the agent does.
func BenchmarkHearVPN(b *testing.B) {
	for _, c := range []struct {
		name      string
		ownLabels bool
		packed    int
	}{{"one SID", false, 200}, {"a label each", true, 200}, {"an UPDATE each", true, 1}} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				options, table := withStateFile(b), vpnTableOf(c.ownLabels, c.packed)
				reportMemory := watchMemory(b)
				r := start(b, options, importing(blue))
				peer := r.meet(gracefulEdge)
				until := func(want int, step func()) func() {
					return func() {
						step()
						r.await("the RIB has changed", func() bool { return len(r.RIB().VPNRoutes) == want })
					}
				}
				retarget := func(targets ...bgp.Assigned) func() {
					return func() {
						r.ImportTargets = targets
						r.apply()
					}
				}
				report(b, "load-ms", until(fullTable, func() { go func() { _, _ = peer.conn.Write(table) }() })) // or the wait fails
				b.ReportMetric(peakMB(b), "load-RSS-MB")
				report(b, "one-more-ms", until(fullTable+1, func() { peer.send(announceHosts(blueHex, fullTable+1)) }))
				report(b, "other-target-ms", retarget(blue, red))
				report(b, "unimport-ms", until(0, retarget(red)))
				report(b, "reimport-ms", until(fullTable+1, retarget(blue)))
				report(b, "store-ms", func() { testenv.Must(b, r.store.write()) })
				reportMemory()
				testenv.Must(b, r.Close())
				report(b, "restore-ms", until(fullTable+1, func() { r = start(b, options, r.Config) }))
				testenv.Must(b, r.Close())
			}
		})
	}
}

func BenchmarkIgnoreVPN(b *testing.B) {
	for b.Loop() {
		table := vpnTableOf(false, 200)
		reportMemory := watchMemory(b)
		r := start(b, withStateFile(b), importing())
		peer := r.meet(script{from: peerA, asn: ourASN, capabilities: capVPN + capPolicy})
		report(b, "load-ms", func() {
			peer.send(table, announce(1))
			r.awaitColors(1)
		})
		reportMemory()
		testenv.Must(b, r.Close())
	}
}

func BenchmarkAdvertiseVPN(b *testing.B) {
	for b.Loop() {
		reportMemory := watchMemory(b)
		r := start(b, Options{}, importing())
		peer, routes := r.meet(edge), make([]*bgp.VPNRoute, fullTable+1)
		for n := range routes {
			routes[n] = hostRoute(n)
		}
		change := func(to, changed int) func() {
			return func() {
				r.VPNRoutes = routes[:to]
				r.apply()
				for changed > 0 {
					attributes := peer.update()
					changed -= strings.Count(attributes[14]+attributes[15], tight(distinguisherHex))
				}
			}
		}
		report(b, "load-ms", change(fullTable, fullTable))
		reportMemory()
		report(b, "unchanged-ms", change(fullTable, 0))
		report(b, "one-more-ms", change(fullTable+1, 1))
		report(b, "withdraw-ms", change(0, fullTable+1))
		testenv.Must(b, r.Close())
	}
}
