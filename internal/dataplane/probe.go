package dataplane

import "time"

// A probe is an IPv6 packet whose last segment is a node's probe SID. If what it holds there is another IPv6 packet,
// from that node's address, the node sends that on. If it is a UDP datagram for ProbePort, the probe has come back.
const (
	// ProbePort is STAMP's (RFC 8762 §4.1), though no socket is behind it.
	ProbePort = 862
	// ProbeLen is the length of the datagram's payload.
	ProbeLen = 32
)

// Answer is a probe that has come back.
type Answer struct {
	Payload [ProbeLen]byte
	// Arrived is by CLOCK_MONOTONIC, as the data plane read it, so it does not depend on when anyone asks.
	Arrived time.Duration
}

// Answers hands over the probes that have come back. It may be used while its DataPlane is busy.
type Answers interface {
	// Drain calls a function for each answer since the last call, and does not wait for more.
	Drain(func(Answer)) error
}
