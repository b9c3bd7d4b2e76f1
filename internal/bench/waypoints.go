package bench

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/config"
	"sixlane.dev/sixlane/internal/lab/capture"
	"sixlane.dev/sixlane/internal/lab/router"
	"sixlane.dev/sixlane/internal/lane"
	"sixlane.dev/sixlane/internal/netpol"
	"sixlane.dev/sixlane/internal/plan"
)

// path is the way that an SR policy gives a variant's traffic.
type path struct {
	// waypoints are places in the line of routers, from the client's end.
	waypoints          []int
	compressed, byLane bool
}

var twoWaypoints, fourWaypoints = []int{1, 2}, []int{0, 1, 2, 3}

const laneColor = 100

func waypointAt(place int) router.Router {
	return router.Router{Block: config.Default().Locators.Block, Number: uint16(place + 1)}
}

// sids are those that a packet has yet to visit on a link, where link 0 is the client's node's.
func (p *path) sids(link int, isReply bool) (sids []netip.Addr) {
	for _, place := range p.waypoints {
		if isEastOfLink := place >= link; isEastOfLink != isReply {
			sids = append(sids, waypointAt(place).End())
		}
	}
	if isReply {
		slices.Reverse(sids)
	}
	return sids
}

// steerBothWays leaves the routers that are no waypoints as the baselines have them, with no program.
func (r *rig) steerBothWays() error {
	p := r.variant.path
	for _, place := range p.waypoints {
		waypoint := waypointAt(place)
		if err := errors.Join(r.routers[place].do(waypoint.ServeEnd), r.routeToRouter(waypoint.Locator(), place)); err != nil {
			return err
		}
	}
	return errors.Join(r.steer(r.nodes[0], p.sids(0, false)), r.steer(r.nodes[1], p.sids(len(r.routers), true)))
}

func (r *rig) steer(n *node, waypoints []netip.Addr) error {
	if len(waypoints) == 0 {
		return nil
	}
	var list v1alpha1.SegmentList
	for _, sid := range waypoints {
		list.Segments = append(list.Segments, v1alpha1.IPv6Address(sid.String()))
	}
	s := n.snapshot
	s.Config.Compression.Enabled = r.variant.path.compressed
	policy := v1alpha1.SRPolicySpec{Endpoint: r.peerOf(n).name, Paths: []v1alpha1.CandidatePath{{SegmentLists: []v1alpha1.SegmentList{list}}}}
	if r.variant.path.byLane {
		pod := podObject(n.name, measuredApp, n.pod.address)
		pod.Spec.NodeName = n.name
		policy.Color, s.Pods, s.Namespaces = laneColor, netpol.ReadPod(pod), []netpol.Namespace{{Name: pod.Namespace}}
		s.Lanes = []*lane.Lane{lane.Read(&v1alpha1.Lane{Spec: v1alpha1.LaneSpec{
			Color: laneColor, From: v1alpha1.PodSelection{PodSelector: &metav1.LabelSelector{MatchLabels: pod.Labels}},
		}})}
	}
	s.SRPolicies = []plan.SRPolicy{{Source: v1alpha1.Source{Kind: v1alpha1.SourceSRPolicy, Name: "measured"}, Spec: policy}}
	return n.replan(s)
}

// check wants the waypoints beyond a link ahead of a packet, and after them only the tunnel's SID. Whether they are
// compressed shows in the variant's tunnel, since one container needs no SRH.
func (p *path) check(packet capture.Packet, link int, isReply bool) error {
	if p == nil {
		return nil
	}
	ahead := packet.Ahead(config.Default().Locators.Block)
	if got, want := ahead[:len(ahead)-1], p.sids(link, isReply); !slices.Equal(got, want) {
		return fmt.Errorf("a packet had the waypoints %v ahead of it, and should have %v", got, want)
	}
	return nil
}
