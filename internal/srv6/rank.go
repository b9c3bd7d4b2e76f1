package srv6

import (
	"cmp"
	"fmt"
	"net/netip"
)

// DefaultPreference is that of a candidate path that states none (RFC 9256 §2.7).
const DefaultPreference = 100

// Origin is the protocol that gave a candidate path, by its rank in RFC 9256 §2.3.
type Origin uint8

// The origins. A ConfigMap is configuration too, but gives way to the SRPolicy that it has been converted to.
const (
	OriginBGP           Origin = 20
	OriginConfigMap     Origin = 25
	OriginConfiguration Origin = 30
)

// Originator is the node that gave a candidate path. It is zero for configuration (RFC 9256 §2.4).
type Originator struct {
	ASN     uint32
	Address netip.Addr
}

// Rank is all that decides among valid candidate paths.
type Rank struct {
	// LastResort marks the tunnel that an endpoint advertises for itself.
	LastResort    bool
	Preference    uint32
	Origin        Origin
	Originator    Originator
	Discriminator uint32
	// Name settles what the RFC leaves open: two objects may give paths that are equal in all of the above.
	Name string
}

// tieBreaks are one rule of ours, then those of RFC 9256 §2.9 in order. We leave out "prefer the installed path", which is optional
// and would make the winner depend on history.
var tieBreaks = []struct {
	compare func(a, b Rank) int
	explain func(winner, loser Rank) string
}{
	{
		func(a, b Rank) int { return cmp.Compare(a.tier(), b.tier()) },
		func(_, _ Rank) string { return "an endpoint's own tunnel ranks lowest" },
	},
	{
		func(a, b Rank) int { return cmp.Compare(b.Preference, a.Preference) },
		func(w, l Rank) string { return fmt.Sprintf("preference %d beats %d", w.Preference, l.Preference) },
	},
	{
		func(a, b Rank) int { return cmp.Compare(b.Origin, a.Origin) },
		func(w, l Rank) string {
			return fmt.Sprintf("equal preference, and protocol origin %d beats %d", w.Origin, l.Origin)
		},
	},
	{
		func(a, b Rank) int {
			return cmp.Or(cmp.Compare(a.Originator.ASN, b.Originator.ASN), a.Originator.Address.Compare(b.Originator.Address))
		},
		func(_, _ Rank) string { return "equal preference, and the lower originator wins" },
	},
	{
		func(a, b Rank) int { return cmp.Compare(b.Discriminator, a.Discriminator) },
		func(w, l Rank) string {
			return fmt.Sprintf("equal preference, and discriminator %d beats %d", w.Discriminator, l.Discriminator)
		},
	},
	{
		func(a, b Rank) int { return cmp.Compare(a.Name, b.Name) },
		func(_, _ Rank) string { return "equal in rank, and the first by name and place wins" },
	},
}

func (r Rank) tier() int {
	if r.LastResort {
		return 1
	}
	return 0
}

// Compare orders ranks, best first.
func (r Rank) Compare(other Rank) int {
	for _, rule := range tieBreaks {
		if order := rule.compare(r, other); order != 0 {
			return order
		}
	}
	return 0
}

// WhyBeats names the rule that puts r ahead of loser.
func (r Rank) WhyBeats(loser Rank) string {
	for _, rule := range tieBreaks {
		if rule.compare(r, loser) != 0 {
			return rule.explain(r, loser)
		}
	}
	return "equal in rank"
}
