package speaker

import (
	"sync"
	"time"
)

// restPerVPNRoute spaces out the news of VPN routes, by half a second for 100,000. Whoever hears it reads them all
// again, and would do little else while a table arrives.
const restPerVPNRoute = 5 * time.Microsecond

// pacer merges the calls that come during the rest after another. The first after a quiet time goes through at once.
type pacer struct {
	mu        sync.Mutex
	next      time.Time // when the last call was to be made
	restUntil time.Time
}

func (p *pacer) call(f func(), rest time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.next.After(now) { // that call will do for this one too
		return
	}
	wait := max(0, p.restUntil.Sub(now))
	p.next, p.restUntil = now.Add(wait), now.Add(wait+rest)
	time.AfterFunc(wait, f)
}
