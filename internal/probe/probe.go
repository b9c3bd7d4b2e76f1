// Package probe finds out whether segment lists carry packets, and how fast. It builds the probes, says when each is
// due, and judges by their answers. It does no I/O and reads no clock; package prober does.
package probe

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"time"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// Leg is one layer of a probe: the way to a node's probe SID.
type Leg struct {
	Source netip.Addr
	// Segments are compressed, and in the order of travel.
	Segments []netip.Addr
	// Reduced leaves the first segment out of the SRH (RFC 8754 §4.1.1).
	Reduced bool
}

// ID is a digest of a Target's legs, so lists that are alike share a probe, and a restarted agent knows them again.
type ID uint64

// Target is a round trip to be probed.
type Target struct {
	ID ID
	// Legs start at this node, and the last ends in Home, its own probe SID.
	Legs []Leg
	Home netip.Addr
	// Fast targets are probed at Settings.Interval, and the others about every second.
	Fast bool
	// Witness, if set, is a target that goes a part of the same way. What is lost while that one loses probes too
	// proves nothing about the rest of the way, and does not count.
	Witness ID
}

// NewTarget returns a slow target.
func NewTarget(home netip.Addr, legs ...Leg) Target {
	var headers []byte
	for _, leg := range legs {
		headers = leg.wrap(headers, 0, 0)
	}
	digest := sha256.Sum256(headers)
	return Target{ID: ID(binary.BigEndian.Uint64(digest[:])), Legs: legs, Home: home}
}

// Settings say how soon a target counts as down, and as up again.
type Settings struct {
	Interval time.Duration
	Misses   int
	HoldTime time.Duration
}

// Measurement is what probes have shown of one target.
type Measurement struct {
	Liveness v1alpha1.Liveness
	// RoundTrip is 0 until it is known.
	RoundTrip   time.Duration
	LossPercent int32
}

// Answers says whether probes come back.
func (m Measurement) Answers() bool {
	return m.Liveness == v1alpha1.LivenessUp || m.Liveness == v1alpha1.LivenessRecovering
}

// Shunned says whether traffic should keep away, if it can.
func (m Measurement) Shunned() bool {
	return m.Liveness == v1alpha1.LivenessDown || m.Liveness == v1alpha1.LivenessRecovering
}

// MovesTraffic says whether a target has failed or recovered since an earlier measurement.
func (m Measurement) MovesTraffic(earlier Measurement) bool {
	return m.Liveness != earlier.Liveness && (m.Shunned() || earlier.Shunned())
}

// Health has the targets of which anything is known. It is read-only.
type Health map[ID]Measurement

// Of returns a target's measurement, which may be Unknown.
func (h Health) Of(id ID) Measurement {
	if measured, known := h[id]; known {
		return measured
	}
	return Measurement{Liveness: v1alpha1.LivenessUnknown}
}

// Reading is a target's measurement as of now, with no deadband, and its counters.
type Reading struct {
	Measurement
	// Lost counts the probes that were not back in time, and Failures the times that the target went Down.
	Sent, Lost, Failures uint64
}
