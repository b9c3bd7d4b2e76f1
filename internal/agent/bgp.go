package agent

import (
	"sixlane.dev/sixlane/internal/bgp"
)

// speak gives the speaker its work, and puts what it has heard in the snapshot. Trouble with BGP is only a warning:
// what has been heard stays in force, and the next update tries again.
func (a *agent) speak() {
	if work, known := a.planner.Speaker(a.snapshot); known {
		a.speakerErr = a.speaker.Apply(work)
	}
	a.snapshot.RIB, a.snapshot.Sessions = a.speaker.RIB(), a.speaker.Sessions()
}

// withdraw ends every session for good, so that no peer waits for a deleted node to restart.
func (a *agent) withdraw() {
	a.speakerErr = a.speaker.Apply(bgp.Config{})
}
