package srv6

import (
	"fmt"
	"net/netip"
	"slices"
)

const (
	// MaxSegments is the most that maxSegments may be.
	MaxSegments = 16
	// MaxLists is the most segment lists that one candidate path may have.
	MaxLists = 8
	// MinimumMTU is the least that IPv6 can live with (RFC 8200 §5).
	MinimumMTU = 1280

	ipv6HeaderLen = 40
	srhFixedLen   = 8
	segmentLen    = 16
)

// PodMTU returns the MTU that leaves room for an outer header with maxSegments segments.
func PodMTU(underlayMTU, maxSegments int) (int, error) {
	mtu := underlayMTU - ipv6HeaderLen - srhFixedLen - segmentLen*maxSegments
	if mtu < MinimumMTU {
		return 0, fmt.Errorf("an underlay MTU of %d with maxSegments %d leaves pods %d bytes, and IPv6 needs %d",
			underlayMTU, maxSegments, mtu, MinimumMTU)
	}
	return mtu, nil
}

// Tunnel is the end of every segment list towards one SID: [Endpoint, SID], or [SID] alone where that is routable.
type Tunnel struct {
	Endpoint netip.Addr
	SID      netip.Addr
	Routable bool
}

// Segments returns the tunnel's own segments, in the order of travel.
func (t Tunnel) Segments() []netip.Addr {
	if t.Routable {
		return []netip.Addr{t.SID}
	}
	return []netip.Addr{t.Endpoint, t.SID}
}

// SegmentList is a weighted sequence of waypoints, in the order of travel. The headend appends a Tunnel.
type SegmentList struct {
	Weight    uint32
	Waypoints []netip.Addr
	// End, if set, makes the list a whole tunnel: the headend appends this SID and nothing else.
	End netip.Addr
	// Joint, if set, makes the tunnel's SID a part of the last waypoint.
	Joint Joint
}

// Segments returns all that a packet is sent with, in the order of travel.
func (l SegmentList) Segments(tunnel Tunnel) []netip.Addr {
	switch last := len(l.Waypoints) - 1; {
	case l.End.IsValid():
		return append(slices.Clone(l.Waypoints), l.End)
	case l.Joint != Joint{}:
		joined := withBytes(l.Waypoints[last], int(l.Joint.To), tunnel.SID.AsSlice()[l.Joint.From:][:jointLen])
		return append(slices.Clone(l.Waypoints[:last]), joined)
	}
	return slices.Concat(l.Waypoints, tunnel.Segments())
}

// FirstSegment returns the first that the list names itself, if it names any.
func (l SegmentList) FirstSegment() netip.Addr {
	if len(l.Waypoints) > 0 {
		return l.Waypoints[0]
	}
	return l.End
}

// CheckLength says why a packed list and its tunnel do not fit in the room that the pod MTU leaves.
func CheckLength(list SegmentList, tunnel Tunnel, maxSegments int) error {
	waypoints, own := len(list.Waypoints), len(tunnel.Segments())
	if list.End.IsValid() {
		own = 1
	} else if list.Joint != (Joint{}) {
		own = 0
	}
	if waypoints+own > maxSegments {
		return fmt.Errorf("%d waypoints + %d for the tunnel = %d segments, and maxSegments is %d",
			waypoints, own, waypoints+own, maxSegments)
	}
	return nil
}
