package speaker

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/testenv"
)

func heapMB() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

func atEachScale(b *testing.B, run func(b *testing.B, count int)) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				run(b, count)
			}
		})
	}
}

func report(b *testing.B, unit string, step func()) {
	start := time.Now()
	step()
	b.ReportMetric(float64(time.Since(start).Microseconds())/1000, unit)
}

// BenchmarkHear reads the RIB at every change, as the agent does.
func BenchmarkHear(b *testing.B) {
	atEachScale(b, func(b *testing.B, count int) {
		options, table := withStateFile(b), announce(upTo(count)...)
		r := start(b, options, configOf(passive(peerA)))
		peer, before := r.meet(graceful), heapMB()
		load := func(messages []byte, want int) func() {
			return func() {
				peer.send(messages)
				r.await("all are heard", func() bool { return len(r.RIB().Policies) == want })
			}
		}
		report(b, "load-ms", load(table, count))
		report(b, "one-more-ms", load(announce(count+1), count+1))
		b.ReportMetric(heapMB()-before, "heap-MB")
		report(b, "close-ms", func() { testenv.Must(b, r.Close()) })
		report(b, "restore-ms", func() { r = start(b, options, r.Config) })
		peer = r.meet(plain)
		report(b, "confirm-ms", load(append(table, endOfRIB(srPolicy)...), count))
		report(b, "lose-ms", func() {
			peer.conn.Close()
			r.awaitState(peerA, bgp.Connecting)
		})
		testenv.Must(b, r.Close())
	})
}

func BenchmarkAdvertise(b *testing.B) {
	atEachScale(b, func(b *testing.B, count int) {
		r := start(b, Options{}, configOf(passive(peerA)))
		peer, before, policies := r.meet(plain), heapMB(), policiesOf(upTo(count+1)...)
		change := func(to, updates int) func() {
			return func() {
				r.Policies = policies[:to]
				r.apply()
				for range updates {
					peer.read()
				}
			}
		}
		report(b, "load-ms", change(count, count))
		b.ReportMetric(heapMB()-before, "heap-MB")
		report(b, "unchanged-ms", change(count, 0))
		report(b, "one-more-ms", change(count+1, 1))
		report(b, "withdraw-ms", change(0, count+1))
		testenv.Must(b, r.Close())
	})
}
