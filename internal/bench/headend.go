package bench

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"go4.org/netipx"
	"golang.org/x/sys/unix"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/lane"
	"sixlane.dev/sixlane/internal/netpol"
	"sixlane.dev/sixlane/internal/plan"
)

// headend is how the client's node sends in the test of the headend alone.
type headend struct {
	waypoints, compressed, byLane bool
	// firstSegment is the destination that the router must see.
	firstSegment string
}

const laneColor = 100

var fourWaypoints = []v1alpha1.IPv6Address{"5f00:0:1::", "5f00:0:2::", "5f00:0:3::", "5f00:0:4::"}

// openHeadendPPS has the router discard every packet, so that no waypoint's work, nor the receiver's, dilutes the
// headend's.
func openHeadendPPS(r *rig) (load, error) {
	d, err := openDatagrams(r.client(), r.server())
	if err != nil {
		return load{}, err
	}
	if err := errors.Join(r.steer(), r.router.do(r.discard)); err != nil {
		return load{}, errors.Join(err, d.Close())
	}
	before, err := r.receivedByRouter()
	sent := uint64(0)
	send := func() (int, error) {
		count, err := d.client.sendBatch(d.sent)
		sent += uint64(count)
		return count, err
	}
	audit := func() error {
		after, err := r.receivedByRouter()
		if err == nil && after-before < sent {
			return fmt.Errorf("%d of %d datagrams reached the router", after-before, sent)
		}
		return err
	}
	const millions = 1e-6
	return load{measure: perCPUSecond(send, millions), audit: audit, Closer: d}, err
}

func (r *rig) steer() error {
	n, how := r.nodes[0], r.variant.headend
	if !how.waypoints {
		return nil
	}
	s := n.snapshot
	s.Config.Compression.Enabled = how.compressed
	policy := v1alpha1.SRPolicySpec{
		Endpoint: r.nodes[1].name,
		Paths:    []v1alpha1.CandidatePath{{SegmentLists: []v1alpha1.SegmentList{{Segments: fourWaypoints}}}},
	}
	if how.byLane {
		pod := podObject(n.name, measuredApp, n.pod.address)
		pod.Spec.NodeName = n.name
		policy.Color, s.Pods, s.Namespaces = laneColor, netpol.ReadPod(pod), []netpol.Namespace{{Name: pod.Namespace}}
		s.Lanes = []*lane.Lane{lane.Read(&v1alpha1.Lane{Spec: v1alpha1.LaneSpec{
			Color: laneColor, From: v1alpha1.PodSelection{PodSelector: &metav1.LabelSelector{MatchLabels: pod.Labels}},
		}})}
	}
	s.SRPolicies = []plan.SRPolicy{{Source: v1alpha1.Source{Kind: v1alpha1.SourceSRPolicy, Name: "four"}, Spec: policy}}
	return n.replan(s)
}

// discard leaves the router one route for every SID, so that each variant costs it the same.
func (r *rig) discard() error {
	values := r.nodes[0].snapshot.Config
	for _, n := range r.nodes {
		if err := netlink.RouteDel(&netlink.Route{Dst: netipx.PrefixIPNet(n.locator(values).Prefix)}); err != nil {
			return err
		}
	}
	return netlink.RouteAdd(&netlink.Route{Dst: netipx.PrefixIPNet(values.Locators.Block), Type: unix.RTN_BLACKHOLE})
}

func (r *rig) receivedByRouter() (packets uint64, err error) {
	err = r.router.do(onLink(r.nodes[0].routerPort(), func(link netlink.Link) error {
		packets = link.Attrs().Statistics.RxPackets
		return nil
	}))
	return packets, err
}

func (h *headend) check(destination netip.Addr) error {
	if h != nil && destination.String() != h.firstSegment {
		return fmt.Errorf("the router saw a packet for %s, and should see %s", destination, h.firstSegment)
	}
	return nil
}
