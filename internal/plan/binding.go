package plan

import (
	"fmt"
	"hash/crc32"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/srv6"
)

// bindingRequest is an SR policy that needs a binding SID, and the one that it asks for, if any.
type bindingRequest struct {
	id    PolicyID
	asked netip.Addr
}

// bindings gives each SR policy of a headend a binding SID of its own (RFC 9256 §6.2).
type bindings struct {
	policiesInput
	sids     map[PolicyID]netip.Addr
	holders  map[netip.Addr]PolicyID
	problems map[PolicyID]string
}

func bind(in policiesInput, requests []bindingRequest) bindings {
	b := bindings{in, map[PolicyID]netip.Addr{}, map[netip.Addr]PolicyID{}, map[PolicyID]string{}}

	// Others steer packets by a binding SID, so whoever has one keeps it, whoever else asks for it.
	for _, r := range requests {
		had := in.bindingSIDs[r.id]
		if (had == r.asked || in.cluster.self.locator.IsBindingSID(had)) && b.obstacle(had) == nil {
			b.give(r.id, had)
		}
	}
	for _, r := range requests {
		if !r.asked.IsValid() || b.sids[r.id] == r.asked {
			continue
		}
		if err := b.obstacle(r.asked); err != nil {
			b.problems[r.id] = "binding SID " + err.Error()
		} else {
			b.give(r.id, r.asked)
		}
	}
	for _, r := range requests {
		if _, bound := b.sids[r.id]; !bound {
			b.giveAny(r.id)
		}
	}
	return b
}

// give leaves an earlier SID of the same SR policy out of use until the next plan.
func (b bindings) give(id PolicyID, sid netip.Addr) { b.sids[id], b.holders[sid] = sid, id }

// giveAny starts from a hash, so that a deleted SR policy's SID is unlikely to go to the very next one.
func (b bindings) giveAny(id PolicyID) {
	start := crc32.ChecksumIEEE(fmt.Appendf(nil, "%s %d", id.Endpoint, id.Color))
	for step := range uint32(srv6.BindingSIDs) {
		sid := b.cluster.self.locator.BindingSID(start + step)
		if _, taken := b.holders[sid]; !taken {
			b.give(id, sid)
			return
		}
	}
	b.problems[id] = fmt.Sprintf("all %d binding SIDs of the locator are in use", srv6.BindingSIDs)
}

// obstacle says why an address cannot become a binding SID.
func (b bindings) obstacle(sid netip.Addr) error {
	if _, err := srv6.ParseSID(sid.String()); err != nil {
		return err
	}
	if holder, taken := b.holders[sid]; taken {
		return fmt.Errorf("%s belongs to the SR policy to %s with colour %d", sid, holder.Endpoint, holder.Color)
	}
	if role := b.cluster.roles[sid]; role != "" {
		return fmt.Errorf("%s is the %s", sid, role)
	}
	if owner := b.cluster.ownerOf(sid); owner != nil && !owner.locator.IsBindingSID(sid) {
		return fmt.Errorf("%s is in the locator of %s, whose binding SIDs are %s to %s",
			sid, owner.name, owner.locator.BindingSID(0), owner.locator.BindingSID(srv6.BindingSIDs-1))
	}
	if slices.Contains(b.ownAddresses, sid) || b.cluster.inPodRanges(sid) {
		return fmt.Errorf("%s is an address of this node or of the pod network", sid)
	}
	return nil
}
