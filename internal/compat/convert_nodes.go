package compat

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"sixlane.dev/sixlane/internal/srv6"
)

// directory is what the input shows about the nodes. A headend would find a list that contradicts it invalid. Cut off
// its last SID and the list would carry traffic, so converting one is an error.
type directory struct {
	// owners and families are by End.DT4 or End.DT6 SID.
	// A SID that is in several nodes' localsids has the owner "".
	owners   map[netip.Addr]fact[string]
	families map[netip.Addr]fact[srv6.Family]
	// names is by a node's address, and addresses the reverse.
	names, addresses map[string]fact[string]
}

// fact is something that the input shows, and where.
type fact[T comparable] struct {
	is    T
	place string
}

// learn records a fact, unless another is known. It returns the one that stands, and whether the two agree.
func learn[K, T comparable](facts map[K]fact[T], key K, is T, place string) (fact[T], bool) {
	known, ok := facts[key]
	if !ok {
		known = fact[T]{is, place}
		facts[key] = known
	}
	return known, known.is == is
}

// nameOf returns the name of the node at an address, or else what it was given.
func (d directory) nameOf(egress string) string { return cmp.Or(d.names[egress].is, egress) }

func identify(in input, offers []offer, remarks *notes) (directory, error) {
	d := directory{map[netip.Addr]fact[string]{}, map[netip.Addr]fact[srv6.Family]{}, map[string]fact[string]{}, map[string]fact[string]{}}
	listed := map[string]map[srv6.Behavior]netip.Addr{}
	for _, e := range in.entries {
		if listed[e.node] = e.Nodes[e.node].LocalSIDs; len(listed[e.node]) > 0 {
			remarks.add("localsids are not carried over, since SRPolicies use the SIDs that Sixlane allocates", e.node)
		}
		d.learnLocalSIDs(e, remarks)
	}
	for _, o := range in.injected {
		if o.Family != srv6.AnyFamily {
			learn(d.families, o.lastSID(), o.Family, o.place)
		}
	}
	// Owners come first: it is through them that an address gets its name.
	for _, step := range []func(offer) error{d.learnLastSID, d.learnAddress} {
		for _, o := range offers {
			if err := step(o); err != nil {
				return d, fmt.Errorf("%s: %w", o.place, err)
			}
		}
	}
	for _, o := range offers {
		if sid, ok := listed[d.nameOf(o.Egress)][o.Family.Decapsulation()]; ok && sid != o.lastSID() {
			remarks.add("these last segments are not the egress's localsids, but are dropped as its End.DT SID all the same", o.place)
		}
	}
	return d, nil
}

func (d directory) learnLocalSIDs(e nodeEntry, remarks *notes) {
	place := fmt.Sprintf("%s: localsids of %s", e.place, e.node)
	for _, family := range srv6.Families {
		sid, ok := e.Nodes[e.node].LocalSIDs[family.Decapsulation()]
		if !ok {
			continue
		}
		if _, alone := learn(d.owners, sid, e.node, place); !alone {
			d.owners[sid] = fact[string]{}
			remarks.add("these localsids are another node's too, so packets for one may reach the other", fmt.Sprintf("%s of %s", sid, e.node))
		}
		learn(d.families, sid, family, place)
	}
}

func (d directory) learnLastSID(o offer) error {
	sid := o.lastSID()
	if o.Family == srv6.AnyFamily {
		return fmt.Errorf("the last segment's behavior must be %d (%[1]s) or %d (%[2]s), to say which traffic the list carries", srv6.EndDT4, srv6.EndDT6)
	}
	if family, agrees := learn(d.families, sid, o.Family, o.place); !agrees {
		return fmt.Errorf("%s ends a list for %s, but is an %s SID (%s)", sid, o.Family, family.is.Decapsulation(), family.place)
	}
	if isAddress(o.Egress) {
		return nil
	}
	if owner, agrees := learn(d.owners, sid, o.Egress, o.place); !agrees && owner.is != "" {
		return fmt.Errorf("%s ends a list to %s, but is a SID of %s (%s)", sid, o.Egress, owner.is, owner.place)
	}
	return nil
}

func (d directory) learnAddress(o offer) error {
	owner := d.owners[o.lastSID()]
	if owner.is == "" || !isAddress(o.Egress) {
		return nil
	}
	if name, agrees := learn(d.names, o.Egress, owner.is, o.place); !agrees {
		return fmt.Errorf("this list to %s ends in a SID of %s, but another ends in one of %s (%s)", o.Egress, owner.is, name.is, name.place)
	}
	if address, agrees := learn(d.addresses, owner.is, o.Egress, o.place); !agrees {
		return fmt.Errorf("this list to %s ends in a SID of %s, but so does one to %s (%s)", o.Egress, owner.is, address.is, address.place)
	}
	return nil
}

func isAddress(egress string) bool { return strings.Contains(egress, ":") }
