package peer

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// tail is for how long a client goes on after its window, so that the server's, which a timer may end late, is full.
const tail = 50 * time.Millisecond

// window counts what passes in a Trial's Duration, while another goroutine moves the traffic.
type window struct {
	lock    sync.Mutex
	arrived counts
	// open is true in the Duration, and over from the tail's end.
	open, over atomic.Bool

	closed  chan struct{}
	reading Reading
	err     error
}

// counts are since the traffic began. highest is the greatest number on a datagram.
type counts struct{ bytes, reads, highest uint64 }

// count adds a datagram, or a part of a stream.
func (w *window) count(bytes int, number uint64) {
	w.lock.Lock()
	defer w.lock.Unlock()
	w.arrived = counts{w.arrived.bytes + uint64(bytes), w.arrived.reads + 1, max(w.arrived.highest, number)}
}

func (w *window) counted() (counts, time.Time) {
	w.lock.Lock()
	defer w.lock.Unlock()
	return w.arrived, time.Now()
}

// watch starts the Warmup.
func (t Trial) watch(ctx context.Context) *window {
	w := &window{closed: make(chan struct{})}
	go func() {
		w.reading, w.err = w.measure(ctx, t)
		close(w.closed)
		time.Sleep(tail)
		w.over.Store(true)
	}()
	return w
}

func (w *window) wait() (Reading, error) {
	<-w.closed
	return w.reading, w.err
}

func (w *window) measure(ctx context.Context, t Trial) (Reading, error) {
	if err := sleep(ctx, t.Warmup); err != nil {
		return Reading{}, err
	}
	before, err := readUsage()
	if err != nil {
		return Reading{}, err
	}
	first, start := w.counted()
	w.open.Store(true)
	if err := sleep(ctx, t.Duration); err != nil {
		return Reading{}, err
	}
	w.open.Store(false)
	last, end := w.counted()
	after, err := readUsage()
	return Reading{
		Elapsed: end.Sub(start), Busy: after.busySince(before), MemoryBytes: after.memoryInUse,
		Bytes: last.bytes - first.bytes, Received: last.reads - first.reads, Sent: last.highest - first.highest,
	}, err
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
