package dataplane

import (
	"net/netip"

	"sixlane.dev/sixlane/internal/trace"
)

// DataPlane forwards packets as a State says, and goes on doing so when the process is gone.
// Only Steer is safe for concurrent use.
type DataPlane interface {
	// Apply makes the data plane hold the state, whatever it held before. It writes only what differs, and
	// what an entry names before the entry. After an error it has still applied all that it could.
	Apply(State) error
	// Steer replaces the policies of the last Apply, even one that is under way, and waits for no other table.
	Steer(map[PolicyKey]Policy) error
	// Distrust makes the next Apply read back what is really there, instead of relying on what it last wrote.
	Distrust()
	// Shortfalls says what the last Apply was asked for that this kind of data plane cannot do.
	Shortfalls() []Shortfall
	// Stats reads the counters.
	Stats() (Stats, error)
	// Trace runs a packet through the data plane without sending it. It fills in what the data plane decides:
	// the verdict, its reason, and the encapsulation.
	Trace(trace.Packet) (trace.Result, error)
}

// Shortfall is something that a data plane has refused.
type Shortfall struct {
	// Kind is Lane, Service or Pod, and Name that object's, with its namespace if it has one. Both may be empty.
	Kind, Name string
	// Message is a sentence, which says what happens instead.
	Message string
}

// Stats is what a data plane has counted.
type Stats struct {
	// Drops counts packets by reason. It has no zeros.
	Drops  map[string]int64
	Tables []Table
	// Repairs counts what Apply found changed by someone else.
	Repairs int64
	// Proxies are by their SIDs.
	Proxies map[netip.Addr]ProxyCounts
}

// Table says how full one table is.
type Table struct {
	Name       string
	Used, Size int
}

// InterfaceError is a fault of one pod's interface, in spite of which all else has been applied.
type InterfaceError struct {
	// Link is the name of the node's end.
	Link string
	Err  error
}

func (e InterfaceError) Error() string { return "interface " + e.Link + ": " + e.Err.Error() }

func (e InterfaceError) Unwrap() error { return e.Err }
