package report

import (
	"cmp"
	"slices"
)

// Test is a kind of traffic.
type Test string

// Path is how the client addresses the server.
type Path string

// Family is a version of IP.
type Family string

const (
	TCP     Test = "tcp"
	UDP     Test = "udp"
	Latency Test = "latency"
	Idle    Test = "idle"

	ToPod     Path = "pod"
	ToService Path = "service"

	IPv4 Family = "ipv4"
	IPv6 Family = "ipv6"
)

// All there are, in the order in which they are shown.
var (
	Tests    = []Test{TCP, UDP, Latency, Idle}
	Paths    = []Path{ToPod, ToService}
	Families = []Family{IPv4, IPv6}
)

// Case is one thing to measure. Idle has no Path and no Family.
type Case struct {
	Test   Test   `json:"test"`
	Path   Path   `json:"path,omitempty"`
	Family Family `json:"family,omitempty"`
}

// Cases returns every combination, in order and once each.
func Cases(tests []Test, paths []Path, families []Family) (cases []Case) {
	for _, test := range tests {
		if test == Idle {
			cases = append(cases, Case{Test: Idle})
			continue
		}
		for _, path := range paths {
			for _, family := range families {
				cases = append(cases, Case{test, path, family})
			}
		}
	}
	slices.SortFunc(cases, Case.compare)
	return slices.Compact(cases)
}

func (c Case) compare(other Case) int {
	return cmp.Or(slices.Index(Tests, c.Test)-slices.Index(Tests, other.Test), cmp.Compare(c.Path, other.Path), cmp.Compare(c.Family, other.Family))
}

// Title is the name for a reader.
func (t Test) Title() string {
	return map[Test]string{TCP: "TCP", UDP: "UDP", Latency: "Latency", Idle: "Idle"}[t]
}

// Title is the name for a reader.
func (f Family) Title() string { return map[Family]string{IPv4: "IPv4", IPv6: "IPv6"}[f] }

// Route tells a Case from the others of its Test.
func (c Case) Route() string {
	switch c.Path {
	case ToPod:
		return "pod to pod, " + c.Family.Title()
	case ToService:
		return "pod to Service, " + c.Family.Title()
	}
	return "no traffic"
}

func (c Case) String() string { return c.Test.Title() + ", " + c.Route() }
