package injector

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/bgp"
	"sixlane.dev/sixlane/internal/proptest"
	"sixlane.dev/sixlane/internal/srv6"
)

// The model is a plain map for each headend, of which a change edits those that it addresses.
func TestEachHeadendHasWhatItWasLastTold(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		peers := append(slices.Clone(trio), later)
		model := map[string]map[uint32]string{"a": {}, "b": {}, "c": {}, "d": {}}
		current := table{}
		for range rapid.IntRange(1, 12).Draw(t, "changes") {
			change := drawChange(t)
			for name, routes := range model {
				if len(change.Headends) == 0 || slices.Contains(change.Headends, name) {
					follow(change, routes)
				}
			}
			before := encode(t, current)
			d, err := current.apply(change, trio)
			if err != nil {
				t.Fatal(err)
			}
			if encode(t, current) != before {
				t.Fatal("the old table was changed, so a refused request would not be harmless")
			}
			for _, peer := range peers {
				got := map[uint32]string{}
				for _, route := range d.sends(peer) {
					got[route.Distinguisher] += spell(route)
				}
				if !maps.Equal(got, model[peer.Name]) {
					t.Fatalf("%s is sent %v, want %v", peer.Name, got, model[peer.Name])
				}
			}
			for _, peer := range trio {
				checkReported(t, d, peer, routesFor(peer, current.entries()), routesFor(peer, d.entries()))
			}
			current = d.table
		}
	})
}

func drawChange(t *rapid.T) Change {
	edit := rapid.Custom(func(t *rapid.T) Edit {
		edit := tunnel(rapid.Uint32Range(1, 3).Draw(t, "distinguisher"), rapid.IntRange(1, 2).Draw(t, "via"))
		if rapid.IntRange(0, 2).Draw(t, "kind") == 2 {
			return withdrawal(edit)
		}
		return edit
	})
	return Change{
		Headends:    rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 3).Draw(t, "headends"),
		WithdrawAll: rapid.IntRange(0, 7).Draw(t, "all") == 7,
		Edits:       rapid.SliceOfN(edit, 0, 3).Draw(t, "edits"),
	}
}

func follow(change Change, routes map[uint32]string) {
	if change.WithdrawAll {
		clear(routes)
	}
	for _, edit := range change.Edits {
		if edit.Withdraw != nil {
			delete(routes, edit.Withdraw.NLRI.Distinguisher)
		} else {
			routes[edit.Route.Distinguisher] = spell(edit.Route)
		}
	}
}

// checkReported plays what the report says that a peer was sent over what it had.
func checkReported(t *rapid.T, d *draft, peer Peer, before, after []route) {
	index := func(routes []route) map[bgp.PolicyKey]string {
		spelt := map[bgp.PolicyKey]string{}
		for _, r := range routes {
			spelt[r.PolicyKey] = spell(r.Policy)
		}
		return spelt
	}
	held := index(before)
	advertised, withdrawn := d.changed(peer, before, after)
	maps.Copy(held, index(advertised))
	for _, r := range withdrawn {
		delete(held, r.PolicyKey)
	}
	if !maps.Equal(held, index(after)) || !d.scope.has(peer.Name) && len(advertised)+len(withdrawn) > 0 {
		t.Fatalf("%s went from %v to %v, reported as +%v -%v", peer.Name, index(before), index(after), index(advertised), index(withdrawn))
	}
}

func encode(t *rapid.T, current table) string {
	text, err := json.Marshal(current.entries())
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestPathsRankInBGPAsTheyWouldInACluster(t *testing.T) {
	crowded := rapid.SampledFrom([]uint32{0, 0, 1, 2, 3, 1_000_000_099, 1_000_000_100, math.MaxUint32 - 1, math.MaxUint32})
	proptest.Check(t, func(t *rapid.T) {
		var edits []Edit
		ranks := map[string]srv6.Rank{} // by waypoint
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"p", "p-1", "q", "r"}), 1, 4, rapid.ID).Draw(t, "names") {
			var paths []v1alpha1.CandidatePath
			for place := range rapid.IntRange(1, 4).Draw(t, "paths") {
				rank := srv6.Rank{
					Preference: rapid.Uint32Range(99, 101).Draw(t, "preference"), Discriminator: crowded.Draw(t, "discriminator"),
					Name: fmt.Sprintf("%s %03d", name, place),
				}
				via := len(ranks) + 1
				ranks[waypoint(via)], paths = rank, append(paths, candidate(via, int64(rank.Preference), int64(rank.Discriminator)))
			}
			edits = append(edits, srPolicy(name, paths...))
		}
		fixed := rapid.SliceOfNDistinct(crowded, 0, 4, rapid.ID).Draw(t, "fixed")
		for _, distinguisher := range fixed {
			edits = append(edits, tunnel(distinguisher, 999))
		}
		d, err := table{}.apply(to("", edits...), trio)
		if err != nil {
			t.Fatal(err)
		}

		routes := d.sends(trio[0])
		if len(routes) != len(ranks)+len(fixed) {
			t.Fatalf("%d paths and %d tunnels became %s", len(ranks), len(fixed), spellAll(routes))
		}
		for i, high := range routes {
			if slices.Contains(fixed, high.Distinguisher) != (high.Name == "") || high.Name != "" && high.Distinguisher == 0 {
				t.Fatalf("%s has the wrong number in %s", spell(high), spellAll(routes))
			}
			for _, low := range routes[:i] {
				rivals := high.Name != "" && low.Name != "" && high.Preference == low.Preference
				rank := func(route *bgp.Policy) srv6.Rank { return ranks[route.Lists[0].Segments[0].SID.String()] }
				if low.Distinguisher >= high.Distinguisher || rivals && rank(high).Compare(rank(low)) >= 0 {
					t.Fatalf("%s must not beat %s", spell(high), spell(low))
				}
			}
		}
	})
}
