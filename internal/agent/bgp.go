package agent

import (
	"reflect"

	"sixlane.dev/sixlane/internal/bgp"
)

// speak gives the speaker its work, and puts what it has heard in the snapshot. Trouble with BGP is only a warning:
// what has been heard stays in force, and the next update tries again.
func (a *agent) speak() {
	due := a.ribDue.Swap(false)
	if work, known := a.planner.Speaker(a.snapshot); known {
		a.speakerErr = a.speaker.Apply(work)
		due, a.work = due || !reflect.DeepEqual(work, a.work), work
	}
	// The speaker spaces out its news while a large table arrives. Reading it at every update would undo that.
	if a.snapshot.Sessions = a.speaker.Sessions(); due {
		a.snapshot.RIB = a.speaker.RIB()
	}
}

// withdraw ends every session for good, so that no peer waits for a deleted node to restart.
func (a *agent) withdraw() {
	a.work = bgp.Config{}
	a.speakerErr = a.speaker.Apply(a.work)
}
