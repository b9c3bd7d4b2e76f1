// Package peer is what runs in the two pods of `sixlane bench`. It answers each line of JSON on its input with a line
// on its output, and ends when its input does.
package peer

import (
	"net/netip"
	"time"
)

// Protocol changes whenever a command and an image of different versions would misunderstand each other.
const Protocol = 1

// Traffic is what a Trial sends.
type Traffic string

const (
	// Silence shows what the node does anyway.
	Silence Traffic = "silence"
	// Stream is one TCP connection, as fast as it will go.
	Stream Traffic = "stream"
	// Datagrams is one UDP flow, as fast as the sender can go.
	Datagrams Traffic = "datagrams"
	// Exchanges is one byte over TCP and one byte back, again and again.
	Exchanges Traffic = "exchanges"
)

// Request with no Trial asks for the Machine.
type Request struct {
	Trial *Trial `json:",omitempty"`
}

// Trial is one measurement. Both peers get the same, but for Serve.
type Trial struct {
	Traffic Traffic
	// Serve has the peer listen on Target's port and family. The other one sends to Target.
	Serve  bool
	Target netip.AddrPort
	// Token tells this trial's traffic from an earlier one's, and from a stranger's.
	Token uint64
	// MaxMTU, unless it is 0, keeps packets smaller than the route allows.
	MaxMTU int
	// Patience is for how long the peers try to reach each other, and wait for traffic that has stalled.
	Patience time.Duration
	// Traffic flows for Warmup, and is then counted for Duration.
	Warmup, Duration time.Duration
}

// Reply has the Error, or else what was asked for.
type Reply struct {
	Protocol int
	Error    string `json:",omitempty"`
	Machine  Machine
	Reading  Reading
}

// Machine describes the node, as a pod sees it.
type Machine struct {
	Kernel, Processor string
	CPUs              int
	MemoryBytes       uint64
	// BootID is the same on nodes that are containers on one machine.
	BootID string
}

// Reading is what one peer saw in a Trial's Duration.
type Reading struct {
	// Elapsed is how long that really took.
	Elapsed time.Duration
	// Busy is the share of all the node's CPUs that was in use, from 0 to 1.
	Busy float64
	// MemoryBytes is how much of the node's memory was not available at the end.
	MemoryBytes uint64

	// The server counts the payload that arrived, and tells from the datagrams' numbers how many were sent.
	Bytes, Received, Sent uint64

	// The client knows the size of the largest packets, and times the Exchanges.
	MTU                     int
	RoundTrip, RoundTripP99 time.Duration
}
