package probe

import (
	"slices"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
)

const (
	// firstTimeout holds until a round trip has been measured.
	firstTimeout = time.Second
	// leastSamples keeps the first answer, which may have waited for neighbour discovery, from being the median.
	leastSamples = 3
	// witnessedMisses is the least that leaves time to hear from a witness.
	witnessedMisses = 3

	// A session has a bit for each of its latest probes: those of the loss window, and those in flight.
	remembered, mostInFlight = 1024, 512
)

// pace is what differs between fast targets and slow ones.
type pace struct {
	// slack is added to the round trip to make the timeout.
	slack time.Duration
	// The round trip is the median of so many samples, and loss is over a window of so many probes.
	samples int
	window  uint64
}

// session is the state of one target. Its times are by its Monitor's waking clock.
type session struct {
	id      ID
	packet  packet
	pace    pace
	witness *session

	liveness v1alpha1.Liveness
	// holdUntil is when a Recovering session may be Up.
	holdUntil time.Duration
	// missed counts the probes in a row that have timed out since the last answer.
	missed int

	// Probes are numbered as they are really sent. Those before judged have timed out or been answered, and inFlight
	// has the send times of the rest. None from heard on has been answered, and loss counts from revived on.
	judged, heard, revived uint64
	inFlight               []time.Duration
	answered               [remembered / 64]uint64
	lost, failures         uint64
	samples                []time.Duration

	// steady says that every probe judged since the one sent at steadySince was answered.
	steady      bool
	steadySince time.Duration
}

func (s *session) next() uint64 { return s.judged + uint64(len(s.inFlight)) }

func (s *session) bit(sequence uint64) (word *uint64, mask uint64) {
	return &s.answered[sequence%remembered/64], 1 << (sequence % 64)
}

func (s *session) wasAnswered(sequence uint64) bool {
	word, mask := s.bit(sequence)
	return *word&mask != 0
}

func (s *session) sent(now time.Duration) {
	word, mask := s.bit(s.next())
	*word &^= mask
	s.inFlight = append(s.inFlight, now)
}

// answer takes any answer for life, however late. A duplicate says nothing new.
func (s *session) answer(sequence uint64, roundTrip, now time.Duration, settings Settings) {
	if sequence >= s.next() || s.next()-sequence > remembered || s.wasAnswered(sequence) {
		return
	}
	word, mask := s.bit(sequence)
	*word |= mask
	s.missed, s.heard = 0, max(s.heard, sequence+1)

	switch {
	case s.liveness == v1alpha1.LivenessDown:
		// The underlay may have healed by another way, so what was measured before says nothing.
		s.liveness, s.holdUntil, s.revived, s.samples = v1alpha1.LivenessRecovering, now+settings.HoldTime, sequence, nil
	case s.liveness == v1alpha1.LivenessUnknown:
		s.liveness, s.revived = v1alpha1.LivenessUp, sequence
	case now >= s.holdUntil:
		s.liveness = v1alpha1.LivenessUp
	}
	s.samples = append(slices.Delete(s.samples, 0, max(0, len(s.samples)+1-s.pace.samples)), roundTrip)
}

// timeout goes by the slowest of the latest samples, so that it follows a longer round trip from the first answer on.
func (s *session) timeout() time.Duration {
	if len(s.samples) == 0 {
		return firstTimeout
	}
	return slices.Max(s.samples)*5/4 + s.pace.slack
}

// judge settles the probes that have been answered or have timed out.
func (s *session) judge(now time.Duration, settings Settings) {
	timeout := s.timeout()
	for len(s.inFlight) > 0 {
		switch sent := s.inFlight[0]; {
		case s.wasAnswered(s.judged):
			if !s.steady {
				s.steady, s.steadySince = true, sent
			}
		case now-sent >= timeout:
			s.miss(sent, settings.Misses)
		default:
			return
		}
		s.judged, s.inFlight = s.judged+1, slices.Delete(s.inFlight, 0, 1)
	}
}

func (s *session) miss(sent time.Duration, limit int) {
	s.lost, s.steady = s.lost+1, false
	if s.witness != nil {
		limit = max(limit, witnessedMisses)
		if !s.witness.steady || s.witness.steadySince > sent {
			s.missed = 0
			return
		}
	}
	if s.judged < s.heard { // a later one has come back
		return
	}
	if s.missed++; s.missed >= limit && s.liveness != v1alpha1.LivenessDown {
		s.liveness, s.failures = v1alpha1.LivenessDown, s.failures+1
	}
}

func (s *session) measure() Measurement {
	m := Measurement{Liveness: s.liveness}
	if s.liveness == v1alpha1.LivenessDown {
		m.LossPercent = 100
	}
	if !m.Answers() {
		return m
	}
	if len(s.samples) >= leastSamples {
		sorted := slices.Clone(s.samples)
		slices.Sort(sorted)
		m.RoundTrip = max(sorted[(len(sorted)-1)/2].Round(time.Microsecond), time.Microsecond)
	}
	var probes, lost int32
	for sequence := max(s.revived, s.judged-min(s.judged, s.pace.window)); sequence < s.judged; sequence++ {
		if probes++; !s.wasAnswered(sequence) {
			lost++
		}
	}
	if probes > 0 {
		m.LossPercent = (100*lost + probes/2) / probes
	}
	return m
}
