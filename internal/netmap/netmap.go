// Package netmap draws a Topology, the Lanes that cross it, and ServiceChains. It does no I/O.
package netmap

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// Map is all that is drawn. docs/cli.md promises its JSON form.
type Map struct {
	// Topology is empty on a map of chains alone.
	Topology string `json:"topology"`
	// Problem says why the Topology is not valid. Routers may then repeat, and links lead to none.
	Problem string   `json:"problem,omitempty"`
	Routers []Router `json:"routers"`
	Links   []Link   `json:"links"`
	Lanes   []Lane   `json:"lanes"`
	Chains  []Chain  `json:"serviceChains"`
	// ChainsForbidden says that the user may not list them.
	ChainsForbidden bool `json:"serviceChainsForbidden,omitempty"`
}

// Router is one of the Topology's, with the nodes that attach to it.
type Router struct {
	Name  string   `json:"name"`
	SID   string   `json:"sid,omitempty"`
	Nodes []string `json:"nodes"`
}

// Link is one of the Topology's, with what probes have shown of it.
type Link struct {
	Name string `json:"name"`
	A    string `json:"a"`
	B    string `json:"b"`
	// Metric is from A to B, and ReverseMetric from B to A.
	Metric        int32    `json:"metric"`
	ReverseMetric int32    `json:"reverseMetric"`
	RiskGroups    []string `json:"riskGroups"`
	// Latency is what the Topology states, and Delay what was measured. Both are one way.
	Latency  *v1alpha1.Duration `json:"latency,omitempty"`
	Delay    *metav1.Duration   `json:"delay,omitempty"`
	Liveness v1alpha1.Liveness  `json:"liveness"`
}

// Failed is true of a link that computed paths keep off.
func (l Link) Failed() bool { return isFailure(l.Liveness) }

func isFailure(liveness v1alpha1.Liveness) bool {
	return liveness == v1alpha1.LivenessDown || liveness == v1alpha1.LivenessRecovering
}

// Lane is what a Lane asks for, and what it has got.
type Lane struct {
	Name          string               `json:"name"`
	Color         int64                `json:"color"`
	Intent        *v1alpha1.PathIntent `json:"intent,omitempty"`
	Pods          int32                `json:"pods"`
	Ready         bool                 `json:"ready"`
	Reason        string               `json:"reason"`
	Message       string               `json:"message"`
	Routes        []v1alpha1.LaneRoute `json:"routes"`
	OmittedRoutes int32                `json:"omittedRoutes"`
}

// Role is what a path does for its Lane. The lesser hides the greater where two of a Lane's paths share a link.
type Role int

// The roles.
const (
	Active Role = iota
	Standby
	Pending
	Dead
)

func (r Role) String() string { return [...]string{"Active", "Standby", "Pending", "Dead"}[r] }

// RoleOf calls a path active as long as any headend uses it.
func RoleOf(path v1alpha1.LanePath) Role {
	switch {
	case path.State == v1alpha1.PathActive:
		return Active
	case path.State == v1alpha1.PathInvalid || isFailure(path.Liveness):
		return Dead
	case path.State == v1alpha1.PathStandby:
		return Standby
	}
	return Pending
}

// Trip is a route, or a route together with its mirror image.
type Trip struct {
	v1alpha1.LaneRoute
	// BothWays says that the way back agrees. The measurements are then the worse of the two.
	BothWays bool
}

// Trips returns the Lane's routes, and says each pair that agrees once.
func (l Lane) Trips() []Trip {
	var trips []Trip
	for _, route := range l.Routes {
		i := slices.IndexFunc(trips, func(trip Trip) bool { return mirrors(trip.LaneRoute, route) })
		if i < 0 {
			trips = append(trips, Trip{LaneRoute: *route.DeepCopy()})
			continue
		}
		trips[i].BothWays = true
		for j, back := range route.Paths {
			trips[i].Paths[j].Measurement = worse(trips[i].Paths[j].Measurement, back.Measurement)
		}
	}
	return trips
}

func mirrors(out, back v1alpha1.LaneRoute) bool {
	return out.From == back.To && out.To == back.From && out.Problem == back.Problem && sameSet(out.Shared, back.Shared) &&
		slices.EqualFunc(out.Paths, back.Paths, func(a, b v1alpha1.LanePath) bool {
			reversed := slices.Clone(b.Routers)
			slices.Reverse(reversed)
			return a.Name == b.Name && a.State == b.State && a.Liveness == b.Liveness &&
				len(a.Routers) > 0 && slices.Equal(a.Routers, reversed) && sameSet(a.Links, b.Links)
		})
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func worse(a, b v1alpha1.Measurement) v1alpha1.Measurement {
	if a.RoundTrip == nil || b.RoundTrip != nil && b.RoundTrip.Duration > a.RoundTrip.Duration {
		a.RoundTrip = b.RoundTrip
	}
	a.LossPercent = max(a.LossPercent, b.LossPercent)
	return a
}

// Carrying returns the Lane's active paths, and the worst round trip and loss among them.
func (l Lane) Carrying() (paths []v1alpha1.LanePath, worst v1alpha1.Measurement) {
	for _, trip := range l.Trips() {
		for _, path := range trip.Paths {
			if RoleOf(path) == Active {
				paths, worst = append(paths, path), worse(worst, path.Measurement)
			}
		}
	}
	return paths, worst
}
