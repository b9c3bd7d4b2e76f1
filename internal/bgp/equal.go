package bgp

import "slices"

// Equal says whether two routes are the same in every field.
func (p *Prefix) Equal(other *Prefix) bool { return *p == *other }

// Equal says whether two routes are the same in every field.
func (p *Policy) Equal(other *Policy) bool {
	return p == other || p.PolicyKey == other.PolicyKey && p.NextHop == other.NextHop && p.Via == other.Via &&
		slices.Equal(p.Headends, other.Headends) && p.OtherTargets == other.OtherTargets && p.NoAdvertise == other.NoAdvertise &&
		p.Malformed == other.Malformed && p.Preference == other.Preference && p.Name == other.Name && p.PathName == other.PathName &&
		p.BindingSID == other.BindingSID && p.SpecifiedOnly == other.SpecifiedOnly && p.DropUponInvalid == other.DropUponInvalid &&
		slices.EqualFunc(p.Lists, other.Lists, List.equal)
}

func (l List) equal(other List) bool {
	return l.Weight == other.Weight && l.MPLS == other.MPLS && slices.Equal(l.Segments, other.Segments)
}

// Equal says whether two routes are the same in every field.
func (r *VPNRoute) Equal(other *VPNRoute) bool {
	return r == other || r.Prefix == other.Prefix && r.Distinguisher == other.Distinguisher && r.VPNPath.Equal(other.VPNPath)
}

// Equal says whether two paths are the same in every field.
func (p *VPNPath) Equal(other *VPNPath) bool {
	return p == other || p != nil && other != nil && p.NextHop == other.NextHop && p.Via == other.Via &&
		slices.Equal(p.Targets, other.Targets) && slices.Equal(p.Colors, other.Colors) &&
		p.Unusable == other.Unusable && p.SID == other.SID && p.Behavior == other.Behavior && p.Structure == other.Structure
}
