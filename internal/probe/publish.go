package probe

import (
	"maps"
	"time"
)

// Each change of Health is a new plan and a write to the API server, so figures move seldom and only past a deadband.
const (
	figuresInterval = time.Second
	// The round trip's is under half of the lead that makes a path count as faster.
	roundTripBand, roundTripBandPercent = 250 * time.Microsecond, 4
	lossBand, lossBandPercent           = 2, 25
)

// publisher keeps the Health that others see.
type publisher struct {
	health Health
	// touched are the sessions with news since figuresDue last passed, and changes those of this tick.
	touched    map[ID]struct{}
	changes    Health
	figuresDue time.Duration
}

// Health returns the very same map for as long as nothing changes.
func (p *publisher) Health() Health { return p.health }

// notice publishes at once what may move traffic. That a new target is Up does not, and goes with the figures.
func (p *publisher) notice(s *session) {
	if p.touched == nil {
		p.touched, p.changes = map[ID]struct{}{}, Health{}
	}
	p.touched[s.id] = struct{}{}
	was, is := p.health.Of(s.id), Measurement{Liveness: s.liveness}
	if _, changing := p.changes[s.id]; changing || is.MovesTraffic(was) {
		p.changes[s.id] = s.measure()
	}
}

func (p *publisher) publish(sessions map[ID]*session, now time.Duration) (changed bool) {
	if now >= p.figuresDue {
		p.figuresDue = now + figuresInterval
		for id := range p.touched {
			if s := sessions[id]; s != nil {
				if measured := s.measure(); differs(p.health.Of(id), measured) {
					p.changes[id] = measured
				}
			}
		}
		clear(p.touched)
	}
	if len(p.changes) == 0 {
		return false
	}
	next := maps.Clone(p.health)
	if next == nil {
		next = Health{}
	}
	maps.Copy(next, p.changes)
	p.health = next
	clear(p.changes)
	return true
}

func differs(old, fresh Measurement) bool {
	return old.Liveness != fresh.Liveness ||
		moved(old.RoundTrip, fresh.RoundTrip, roundTripBand, roundTripBandPercent) || (old.RoundTrip == 0 && fresh.RoundTrip > 0) ||
		moved(old.LossPercent, fresh.LossPercent, lossBand, lossBandPercent) || (old.LossPercent > 0 && fresh.LossPercent == 0)
}

func moved[T time.Duration | int32](old, fresh, band, percent T) bool {
	return max(old-fresh, fresh-old) >= max(band, old*percent/100)
}
