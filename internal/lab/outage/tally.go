package outage

import "time"

// steadyRun is how many datagrams in a row must arrive for the traffic to count as steady.
const steadyRun = 200

// Report is what a Stream has lost, in both directions.
type Report struct {
	Sent, Lost int
	// Longest is the longest gap: from the sending of the last datagram before a loss to that of the first after it.
	// So it is never too short, and is zero where nothing was lost, however long a datagram or its sender was held up.
	Longest time.Duration
}

// Add sums up two reports.
func (r Report) Add(other Report) Report {
	return Report{r.Sent + other.Sent, r.Lost + other.Lost, max(r.Longest, other.Longest)}
}

// tally holds the datagrams of one direction that have not been reported on.
type tally struct {
	first     uint64
	datagrams []datagram
}

type datagram struct {
	sent    time.Duration
	arrived bool
}

func (t *tally) send(now time.Duration) (number uint64) {
	t.datagrams = append(t.datagrams, datagram{sent: now})
	return t.first + uint64(len(t.datagrams)) - 1
}

func (t *tally) arrive(number uint64) {
	if i := number - t.first; i < uint64(len(t.datagrams)) {
		t.datagrams[i].arrived = true
	}
}

// steadyFrom finds the start of the first steady run from an index on.
func (t *tally) steadyFrom(start int) (index int, found bool) {
	for i := start; i < len(t.datagrams); i++ {
		if !t.datagrams[i].arrived {
			start = i + 1
		} else if i+1-start == steadyRun {
			return start, true
		}
	}
	return 0, false
}

// take reports on the datagrams before one that has arrived, and forgets them.
func (t *tally) take(end int) Report {
	report, heard := Report{Sent: end}, 0
	for i, d := range t.datagrams[:end+1] {
		if !d.arrived {
			report.Lost++
			continue
		}
		if i > heard+1 {
			report.Longest = max(report.Longest, d.sent-t.datagrams[heard].sent)
		}
		heard = i
	}
	t.first, t.datagrams = t.first+uint64(end), t.datagrams[end:]
	return report
}
