package chain

import (
	"cmp"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/api/v1alpha1"
)

// Wiring is a ChainWiring's spec. It is read-only.
type Wiring struct{ *v1alpha1.ChainWiringSpec }

// Key returns the ServiceChain's.
func (w Wiring) Key() Key { return Key{w.Namespace, w.Name} }

// Spec returns the one that is in force.
func (w Wiring) Spec() Spec { return Spec{&w.Chain} }

// IsWhole holds for all that the controller writes.
func (w Wiring) IsWhole() bool {
	return len(w.Hops) > 0 && len(w.Hops) == len(w.Chain.Hops) &&
		!slices.ContainsFunc(w.Members, func(m v1alpha1.ChainMember) bool { return w.Spec().Index(m.Hop) < 0 })
}

// Side is one of a member's two.
type Side string

// In faces the clients, and Out the last hop.
const (
	In  Side = "in"
	Out Side = "out"
)

// Port is one side of a member: an interface of a pod, or a half of a gate.
type Port struct {
	*v1alpha1.ChainMember
	Side Side
}

// Name is unique within the cluster.
func (p Port) Name() string { return p.ID + "/" + string(p.Side) }

// Partner returns the member's other side, which it may not have.
func (p Port) Partner() Port {
	if p.Side == In {
		return Port{p.ChainMember, Out}
	}
	return Port{p.ChainMember, In}
}

// SID is not valid until the port's node serves it.
func (p Port) SID() netip.Addr {
	text := p.Out
	if p.Side == In {
		text = p.In
	}
	sid, _ := netip.ParseAddr(text)
	return sid
}

// Ports returns those that a member should have.
func (w Wiring) Ports(m *v1alpha1.ChainMember) []Port {
	switch {
	case m.Refusal != "":
		return nil
	case m.Role == v1alpha1.RoleClient:
		return []Port{{m, Out}}
	case m.Role == v1alpha1.RoleReplica && w.Spec().isLast(w.Spec().Index(m.Hop)):
		return []Port{{m, In}}
	}
	return []Port{{m, In}, {m, Out}}
}

// Interface returns a port's name in its pod.
func (w Wiring) Interface(p Port) string {
	if p.Role != v1alpha1.RoleReplica {
		return p.Interface
	}
	in, out := w.Spec().Interfaces(w.Spec().Index(p.Hop))
	if p.Side == In {
		return in
	}
	return out
}

// IsPlugged says whether a member's node serves all of its ports.
func (w Wiring) IsPlugged(m *v1alpha1.ChainMember) bool {
	return m.Refusal == "" && !slices.ContainsFunc(w.Ports(m), func(p Port) bool { return !p.SID().IsValid() })
}

// State returns a replica's. One that was the last hop needs no Out until the hop after it has joined.
func (w Wiring) State(m *v1alpha1.ChainMember) v1alpha1.ReplicaState {
	leadsOn := slices.ContainsFunc(w.Hops[w.Spec().Index(m.Hop)+1:], func(hop v1alpha1.WiredHop) bool { return !hop.Joining })
	switch {
	case m.Refusal != "" || m.Problem != "":
		return v1alpha1.ReplicaRefused
	case m.In == "" || m.Out == "" && leadsOn:
		return v1alpha1.ReplicaPending
	case !m.Ready, m.Draining && w.Spec().OnVPP(): // which knows of no flows to keep
		return v1alpha1.ReplicaNotReady
	case m.Draining:
		return v1alpha1.ReplicaDraining
	case m.Standby:
		return v1alpha1.ReplicaStandby
	}
	return v1alpha1.ReplicaReady
}

// WithRole returns some of the members.
func (w Wiring) WithRole(role v1alpha1.MemberRole) (members []*v1alpha1.ChainMember) {
	for i := range w.Members {
		if w.Members[i].Role == role {
			members = append(members, &w.Members[i])
		}
	}
	return members
}

// Replicas returns a hop's.
func (w Wiring) Replicas(hop int) []*v1alpha1.ChainMember {
	return slices.DeleteFunc(w.WithRole(v1alpha1.RoleReplica), func(m *v1alpha1.ChainMember) bool { return m.Hop != w.Chain.Hops[hop].Name })
}

func (w Wiring) countReady(hop int) int32 {
	ready := len(w.Chain.Hops[hop].Remote)
	for _, m := range w.Replicas(hop) {
		if w.State(m) == v1alpha1.ReplicaReady {
			ready++
		}
	}
	return int32(ready)
}

// IsBypassed says whether traffic skips a hop.
func (w Wiring) IsBypassed(hop int) bool {
	return w.Hops[hop].Joining || w.Chain.Hops[hop].Bypassable && w.countReady(hop) == 0
}

// Link is the stretch of a chain that leads to one hop. Its ports on one end send only to those on the other.
type Link struct {
	// From is nil before the first hop.
	From, To *v1alpha1.Hop
	Color    uint32
	// Upstream are the Out ports of From, and of the clients and gates that enter here. Downstream are the In ports of To.
	Upstream, Downstream []Port
}

// Links returns one for each hop that is not bypassed.
func (w Wiring) Links() (links []Link) {
	var next Link
	for i := range w.Chain.Hops {
		hop := &w.Chain.Hops[i]
		for k := range w.Members {
			if m := &w.Members[k]; m.Role != v1alpha1.RoleReplica && m.Hop == hop.Name && m.Refusal == "" {
				next.Upstream = append(next.Upstream, Port{m, Out})
			}
		}
		if w.IsBypassed(i) {
			continue
		}
		link := next
		link.To, link.Color, next = hop, uint32(cmp.Or(hop.Color, w.Chain.Color)), Link{From: hop}
		for _, m := range w.Replicas(i) {
			for _, port := range w.Ports(m) {
				if port.Side == In {
					link.Downstream = append(link.Downstream, port)
				} else {
					next.Upstream = append(next.Upstream, port)
				}
			}
		}
		links = append(links, link)
	}
	return links
}
