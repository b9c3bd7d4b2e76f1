package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/netmap"
)

type laneStatus struct {
	Name   string `json:"name"`
	Color  int64  `json:"color"`
	Pods   int32  `json:"pods"`
	Ready  bool   `json:"ready"`
	Reason string `json:"reason"`
	// ActivePaths counts, by a path's name, the routes on which it is active.
	ActivePaths map[string]int `json:"activePaths"`
	// Routes counts those too that the Lane's status, and so ActivePaths, leaves out.
	Routes int `json:"routes"`
}

type topologyStatus struct {
	Name          string                `json:"name"`
	Ready         bool                  `json:"ready"`
	Reason        string                `json:"reason"`
	Routers       int                   `json:"routers"`
	Links         int                   `json:"links"`
	AttachedNodes int32                 `json:"attachedNodes"`
	FailedLinks   []v1alpha1.LinkReport `json:"failedLinks"`
}

const reasonLinkFailed = "LinkFailed"

// addTopology makes a failed link a warning only: a Lane that has no way round it is a problem of its own.
func (s *status) addTopology(topologies []v1alpha1.Topology) {
	if len(topologies) == 0 {
		return
	}
	topology := inForce(topologies)
	object := "topology/" + topology.Name
	ready, reason, message := readiness(topology.Status.Conditions, topology.Generation)
	if !ready {
		s.fail(object, reason, message)
	}
	s.Topology = &topologyStatus{
		Name: topology.Name, Ready: ready, Reason: reason, Routers: len(topology.Spec.Routers), Links: len(topology.Spec.Links),
		AttachedNodes: topology.Status.AttachedNodes, FailedLinks: []v1alpha1.LinkReport{},
	}
	for _, link := range linksOf(topology) {
		if link.Failed() {
			s.Topology.FailedLinks = append(s.Topology.FailedLinks, v1alpha1.LinkReport{Name: link.Name, Liveness: link.Liveness})
			s.Warnings = append(s.Warnings, problem{object, reasonLinkFailed, fmt.Sprintf("link %s is %s", link.Name, link.Liveness)})
		}
	}
	for _, other := range topologies {
		if other.Name != topology.Name {
			s.Warnings = append(s.Warnings, problem{"topology/" + other.Name, v1alpha1.ReasonSuperseded, "the older " + object + " is in force"})
		}
	}
}

func (s *status) addLane(object v1alpha1.Lane) {
	lane := laneOf(object)
	if !lane.Ready {
		s.fail("lane/"+lane.Name, lane.Reason, lane.Message)
	} else if lane.Reason == v1alpha1.ReasonUnprotected {
		s.Warnings = append(s.Warnings, problem{"lane/" + lane.Name, lane.Reason, lane.Message})
	}
	active := map[string]int{}
	for _, route := range lane.Routes {
		for _, path := range route.Paths {
			if netmap.RoleOf(path) == netmap.Active {
				active[pathName(path)]++
			}
		}
	}
	s.Lanes = append(s.Lanes, laneStatus{
		Name: lane.Name, Color: lane.Color, Pods: lane.Pods, Ready: lane.Ready, Reason: lane.Reason,
		ActivePaths: active, Routes: len(lane.Routes) + int(lane.OmittedRoutes),
	})
}

func (v statusView) writeTopology(p *page) {
	t := v.Topology
	if t == nil {
		return
	}
	var failed []string
	for _, link := range t.FailedLinks {
		failed = append(failed, link.Name)
	}
	p.table([]string{"TOPOLOGY", "READY", "ROUTERS", "LINKS", "NODES", "FAILED LINKS", "REASON"}, [][]string{{
		t.Name, yesNo(t.Ready), fmt.Sprint(t.Routers), fmt.Sprint(t.Links), fmt.Sprint(t.AttachedNodes), orDash(someOf(failed)), t.Reason,
	}})
}

func (v statusView) writeLanes(p *page) {
	var rows [][]string
	for _, lane := range troubleFirst(v.Lanes, func(lane laneStatus) bool { return lane.Ready }) {
		var active []string
		for _, path := range slices.Sorted(maps.Keys(lane.ActivePaths)) {
			if routes := lane.ActivePaths[path]; routes != lane.Routes {
				path += fmt.Sprintf(" (%d/%d routes)", routes, lane.Routes)
			}
			active = append(active, path)
		}
		rows = append(rows, []string{
			lane.Name, yesNo(lane.Ready), fmt.Sprint(lane.Color), fmt.Sprint(lane.Pods), orDash(strings.Join(active, ", ")), lane.Reason,
		})
	}
	p.boundedTable([]string{"LANE", "READY", "COLOR", "PODS", "ACTIVE PATH", "REASON"}, rows, v.all)
}

// pathName names the source of any path that the controller has not computed.
func pathName(path v1alpha1.LanePath) string {
	if path.Name == v1alpha1.PathPrimary || path.Name == v1alpha1.PathBackup {
		return path.Name
	}
	return path.Source + " " + path.Name
}
