package speaker

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// brakeInterval is time enough for GoBGP to queue a few hundred events.
	brakeInterval = 10 * time.Millisecond
	// brakeQuiet without an event means that the queue is empty.
	brakeQuiet = 200 * time.Microsecond
)

// brake keeps GoBGP from running ahead of us. It queues an event of some 10 kB for each route, with no bound, and
// while the other processors are busy the goroutines that deliver them hardly run. A full table would cost a gigabyte.
type brake struct {
	delivered atomic.Uint64

	mu       sync.Mutex
	released time.Time
}

// hold is for GoBGP's goroutines. Now and then it stops them for as long as events are still being delivered.
func (b *brake) hold() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.released) < brakeInterval {
		return
	}
	for moving := true; moving; {
		before := b.delivered.Load()
		time.Sleep(brakeQuiet)
		moving = b.delivered.Load() != before
	}
	b.released = time.Now()
}
