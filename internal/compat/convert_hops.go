package compat

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"sixlane.dev/sixlane/api/v1alpha1"
)

func (c *chaining) refuse(m Match, format string, args ...any) error {
	return fmt.Errorf("%s: %s: %s", c.file, m.Place, fmt.Sprintf(format, args...))
}

// matchEveryEndpoint gives a catch-all to a service without matches, which goes to any endpoint that names it.
func (c *chaining) matchEveryEndpoint() error {
	c.endpoints = slices.DeleteFunc(c.endpoints, func(e ownedEndpoint) bool { return len(e.Services) == 0 })
	if len(c.endpoints) == 0 {
		return fmt.Errorf("%s: there are no matches, and no endpoint in the input names the service: convert it together with its endpoints' workloads", c.place)
	}
	// Only the labels that some have in common could select far more pods.
	podLabels := c.endpoints[0].workload.PodLabels
	if len(podLabels) == 0 || slices.ContainsFunc(c.endpoints, func(e ownedEndpoint) bool { return !labels.Equals(e.workload.PodLabels, podLabels) }) {
		return fmt.Errorf("%s: there are no matches, and its endpoints' pods have no labels, or different ones: add a match that routes to a label of them all", c.place)
	}
	c.matches = []Match{{Destination: podLabels}}
	return nil
}

// followMatches makes the hops, from the catch-all's destination to one that no match is for.
func (c *chaining) followMatches() error {
	taken := names{}
	for next := slices.IndexFunc(c.matches, Match.isCatchAll); next >= 0; {
		m := c.matches[next]
		if earlier := c.hopOf(m); earlier >= 0 {
			return c.refuse(m, "goes back to %s, which is hop %d already, so the matches form a loop", describe(m.Destination), earlier+1)
		}
		if len(c.spec.Hops) == v1alpha1.MaxHops {
			return c.refuse(m, "goes to hop %d, and a chain can have %d", v1alpha1.MaxHops+1, v1alpha1.MaxHops)
		}
		c.path = append(c.path, next)
		c.spec.Hops = append(c.spec.Hops, v1alpha1.Hop{
			Name: v1alpha1.HopName(taken.take(hopName(m.Destination))), PodSelector: &metav1.LabelSelector{MatchLabels: m.Destination},
		})
		var err error
		if next, err = c.matchAfter(m); err != nil {
			return err
		}
	}
	return nil
}

// hopOf returns the place of the hop that a match goes to, or -1.
func (c *chaining) hopOf(m Match) int {
	return slices.IndexFunc(c.spec.Hops, func(hop v1alpha1.Hop) bool { return labels.Equals(hop.PodSelector.MatchLabels, m.Destination) })
}

// matchAfter returns the place of the match by which a destination's endpoints go on, or -1. Those that are not in the
// input are taken to ask with the labels that they are found by.
func (c *chaining) matchAfter(m Match) (int, error) {
	matchFor := func(asked labels.Set) int {
		return slices.IndexFunc(c.matches, func(other Match) bool { return !other.isCatchAll() && other.appliesTo(asked) })
	}
	endpoints := c.endpointsWith(m.Destination)
	if len(endpoints) == 0 {
		return matchFor(m.Destination), nil
	}
	next := matchFor(endpoints[0].Asks)
	for _, e := range endpoints[1:] {
		if other := matchFor(e.Asks); other != next && (min(other, next) < 0 || !labels.Equals(c.matches[other].Destination, c.matches[next].Destination)) {
			return 0, c.refuse(m, "goes to %s and %s, which go on in different ways, but a chain cannot branch", endpoints[0].workload.Name, e.workload.Name)
		}
	}
	return next, nil
}

// placeMatches makes an entry of each match, or else finds what it says about a hop.
func (c *chaining) placeMatches() error {
	for i, m := range c.matches {
		hop := c.hopOf(m)
		// Only the first that applies counts.
		first := slices.IndexFunc(c.matches[:i+1], func(other Match) bool { return other.appliesTo(m.Source) })
		winner := c.matches[first]
		switch skipped := slices.Index(c.path, first); {
		case labels.Equals(winner.Destination, m.Destination) && hop >= 0:
			c.spec.Hops[hop].PreferLocal = c.spec.Hops[hop].PreferLocal || m.Local
			if first == i && !m.isCatchAll() {
				c.spec.Entries = append(c.spec.Entries, v1alpha1.ChainEntry{Labels: m.Source, Hop: c.spec.Hops[hop].Name})
			}
		case first == i:
			return c.refuse(m, "goes to %s, which the catch-all does not lead to; the chain is %s, and cannot branch", describe(m.Destination), c.summary())
		case winner.Fallthrough && labels.Equals(winner.Source, m.Source) && skipped >= 0 && hop == skipped+1:
			c.spec.Hops[skipped].Bypassable = true
		default:
			return c.refuse(m, "goes to %s, and an earlier match for the same clients (%s) to %s, but a chain cannot branch",
				describe(m.Destination), winner.Place, describe(winner.Destination))
		}
	}
	return nil
}

func (c *chaining) summary() string {
	var hops []string
	for _, hop := range c.spec.Hops {
		hops = append(hops, string(hop.Name))
	}
	return strings.Join(hops, " > ")
}

// maxHopStem leaves room in a DNS label for a count.
const maxHopStem = 60

var notInHopName = regexp.MustCompile(`[^a-z0-9]+`)

// hopName joins a selector's values, in the order of their keys.
func hopName(selector labels.Set) string {
	var values []string
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		values = append(values, strings.ToLower(selector[key]))
	}
	name := notInHopName.ReplaceAllString(strings.Join(values, "-"), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), maxHopStem)], "-"), "hop")
}
