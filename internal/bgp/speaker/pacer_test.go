package speaker

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestPacerMergesCallsAndLosesNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p pacer
		var calls atomic.Int32
		for _, step := range []struct {
			calls int
			wait  time.Duration
			want  int32
		}{{1, 0, 1}, {5, 900 * time.Millisecond, 1}, {1, 100 * time.Millisecond, 2}, {0, time.Minute, 2}, {1, 0, 3}} {
			for range step.calls {
				p.call(func() { calls.Add(1) }, time.Second)
			}
			time.Sleep(step.wait)
			synctest.Wait()
			same(t, "calls", calls.Load(), step.want)
		}
	})
}
