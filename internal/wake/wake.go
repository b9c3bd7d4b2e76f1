// Package wake carries the only kind of event that Sixlane has: "look again".
package wake

// Signal merges any number of raises into one wake-up.
type Signal chan struct{}

// New returns a Signal that has not been raised.
func New() Signal { return make(Signal, 1) }

// Raise wakes the receiver, now or when it next listens. It never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
