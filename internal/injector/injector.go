// Package injector is a BGP speaker that sends SR policies to headends, and the client that tells it which.
//
// It keeps a table of what it was given, and for whom. A request makes a new table, from which each peer's complete
// set of routes is derived with no I/O. Only then is the table stored, and the routes handed to the speakers.
package injector

import (
	"cmp"
	"fmt"
	"net/netip"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
)

// Change asks for some edits, in order, and for all of them or none.
type Change struct {
	// Headends are peers, by name or address, or else router IDs. With none, the change is for every headend.
	Headends []string `json:"headends,omitempty"`
	// WithdrawAll comes before the edits.
	WithdrawAll bool   `json:"withdrawAll,omitempty"`
	Edits       []Edit `json:"edits,omitempty"`
	// Limit is the most routes that the Report shows. With 0 it shows all.
	Limit int `json:"limit,omitempty"`
}

// Edit has one of its pointers set.
type Edit struct {
	// Place is where the user wrote it, such as "paths.yaml: line 12".
	Place string `json:"place,omitempty"`
	// Route goes out as it is.
	Route    *bgp.Policy        `json:"route,omitempty"`
	SRPolicy *v1alpha1.SRPolicy `json:"srPolicy,omitempty"`
	Withdraw *Subject           `json:"withdraw,omitempty"`
}

// Subject returns what the edit is about, or nil for an edit of no known kind.
func (e Edit) Subject() *Subject {
	switch {
	case e.Route != nil:
		return &Subject{NLRI: e.Route.PolicyKey}
	case e.SRPolicy != nil:
		return &Subject{SRPolicy: e.SRPolicy.Name}
	}
	return e.Withdraw
}

func (e Edit) locate(message string) string {
	if e.Place == "" {
		return message
	}
	return e.Place + ": " + message
}

// Query asks for the routes of some headends, or of all. Its fields are those of a Change.
type Query struct {
	Headends []string `json:"headends,omitempty"`
	Limit    int      `json:"limit,omitempty"`
}

// Subject is what a later edit replaces or withdraws: an SRPolicy by its name, or else one route by its NLRI.
type Subject struct {
	SRPolicy string        `json:"srPolicy,omitempty"`
	NLRI     bgp.PolicyKey `json:"nlri,omitzero"`
}

func (s Subject) String() string {
	if s.SRPolicy != "" {
		return "SRPolicy " + s.SRPolicy
	}
	return fmt.Sprintf("the route to %s with color %d and distinguisher %d", s.NLRI.Endpoint, s.NLRI.Color, s.NLRI.Distinguisher)
}

// pathField names where the user wrote one of the subject's paths.
func (s Subject) pathField(i int) string {
	if s.SRPolicy != "" {
		return fmt.Sprintf("spec.paths[%d]", i)
	}
	return "segmentlist"
}

func (s Subject) compare(other Subject) int {
	return cmp.Or(cmp.Compare(s.SRPolicy, other.SRPolicy), s.NLRI.Compare(other.NLRI))
}

// Report answers a Change or a Query. Its JSON form is public.
type Report struct {
	Peers []PeerReport `json:"peers"`
	// Advertised and Withdrawn count the routes that the request was about, even those that its limit leaves out.
	Advertised int           `json:"advertised"`
	Withdrawn  int           `json:"withdrawn"`
	Routes     []RouteReport `json:"routes"`
	Warnings   []string      `json:"warnings"`
}

// PeerReport is one session.
type PeerReport struct {
	Name        string     `json:"name"`
	Address     netip.Addr `json:"address"`
	ASN         uint32     `json:"asn"`
	Established bool       `json:"established"`
	// Reason says why the peer can be sent nothing, and Message what is known of the cause.
	Reason  Reason `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Routes counts all that the injector has for the peer.
	Routes int `json:"routes"`
	// Sent and Waiting count those of the report's routes that are for this peer.
	Sent    int `json:"sent"`
	Waiting int `json:"waiting"`
}

// RouteReport is one route or its withdrawal, and who was sent it. Peers may have different routes with one NLRI.
type RouteReport struct {
	Action Action `json:"action"`
	bgp.PolicyKey
	SRPolicy     string        `json:"srPolicy,omitempty"`
	Path         string        `json:"path,omitempty"`
	Preference   uint32        `json:"preference"`
	BindingSID   netip.Addr    `json:"bindingSID,omitzero"`
	SegmentLists []SegmentList `json:"segmentLists"`
	RouteTargets []netip.Addr  `json:"routeTargets,omitempty"`
	NoAdvertise  bool          `json:"noAdvertise"`
	Sent         []string      `json:"sent"`
	NotSent      []Omission    `json:"notSent"`
}

// SegmentList is in the order of travel.
type SegmentList struct {
	Weight   uint32       `json:"weight"`
	Segments []netip.Addr `json:"segments"`
}

// Omission is a peer that was not sent a route.
type Omission struct {
	Peer   string `json:"peer"`
	Reason Reason `json:"reason"`
}

// Action is what is said of a route.
type Action string

// The actions.
const (
	Advertise Action = "Advertise"
	Withdraw  Action = "Withdraw"
)

// Reason is why a peer was not sent a route.
type Reason string

// The reasons. With all but the first, it is sent once it can be.
const (
	NotAddressed     Reason = "NotAddressed"
	SessionDown      Reason = "SessionDown"
	NoSRPolicyFamily Reason = "NoSRPolicyFamily"
	// Queued is for a peer whose End-of-RIB a restarted injector still waits for (RFC 4724 §4.1).
	Queued Reason = "Queued"
)
