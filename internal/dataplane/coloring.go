package dataplane

import (
	"fmt"
	"math"
	"net/netip"
)

// Coloring is the Lanes, as they apply to what the node's pods send into tunnels.
type Coloring struct {
	// Pods has those that some Lane concerns.
	Pods        map[Leg]ClassifierID
	Classifiers map[ClassifierID]Classifier
}

// ClassifierID names the Classifier that some pods share. It is never 0.
type ClassifierID uint64

// Classifier gives the matches for each destination. The longest prefix decides.
type Classifier struct {
	Peers map[netip.Prefix]*Matches
	// NotesDSCP is set if some match goes by the DSCP of the packets that the pod answers.
	NotesDSCP bool
}

const (
	// MaxMatches is the longest that Matches may be.
	MaxMatches = 64
	// MaxMatchLists is the most different Matches that a node may have.
	MaxMatchLists = 4096
)

// Matches are tried in order, and the first that holds colours the packet.
type Matches struct {
	// ID is the same for the same contents.
	ID   uint64
	List []Match
}

// NewMatches names a list for its contents.
func NewMatches(list []Match) *Matches { return &Matches{IDOf(fmt.Append(nil, list)), list} }

// Match is one kind of packet of a Lane.
type Match struct {
	Lane  string
	Color uint32
	// Drop is for when the colour has no SR policy. Otherwise the packet goes as if it had no colour.
	Drop bool
	// Reply applies Ports to the source port, and DSCP to the packets that came the other way.
	Reply bool
	// Ports has the protocol 0 for any, and ICMP for that of either family.
	Ports PortRange
	// DSCP has a bit for each code point.
	DSCP uint64
}

// ICMP has no ports, so only a Lane can name it.
const ICMP Protocol = 1

// What a Match has where it does not narrow.
var (
	AnyPorts        = PortRange{Last: math.MaxUint16}
	AnyDSCP  uint64 = math.MaxUint64
)
