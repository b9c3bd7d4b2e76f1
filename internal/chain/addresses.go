package chain

import (
	"fmt"
	"net/netip"
	"slices"

	"go4.org/netipx"

	"sixlane.dev/sixlane/api/v1alpha1"
	"sixlane.dev/sixlane/internal/cidr"
)

// addressBook gives out the addresses of a chain's ranges.
type addressBook struct {
	ranges []netip.Prefix
	taken  map[netip.Addr]bool
}

// giveAddresses lets all keep the ones that they have. Of a new chain, the last hop gets the first.
func (w Wiring) giveAddresses(earlier map[string]v1alpha1.ChainMember) (fault *Fault) {
	s := w.Spec()
	book := addressBook{cidr.Parse(s.CIDRs), map[netip.Addr]bool{}}
	needsOwn := func(m *v1alpha1.ChainMember) bool {
		hop := s.Index(m.Hop)
		return m.Refusal == "" && (m.Role == v1alpha1.RoleClient || m.Role == v1alpha1.RoleReplica && s.isAddressed(hop) && !s.isLast(hop))
	}
	for i := range w.Hops {
		if w.Hops[i].Addresses = book.keep(w.Hops[i].Addresses); !s.isAddressed(i) {
			w.Hops[i].Addresses = nil
		}
	}
	for i := range w.Members {
		if m := &w.Members[i]; needsOwn(m) {
			m.Addresses = book.keep(earlier[m.ID].Addresses)
		}
	}

	for i, hop := range slices.Backward(s.Hops) {
		if !s.isAddressed(i) {
			continue
		}
		if err := book.complete(&w.Hops[i].Addresses); err != nil {
			fault = &Fault{v1alpha1.ReasonRangeExhausted, fmt.Sprintf("hop %s: %v", hop.Name, err)}
		}
	}
	for i := range w.Members {
		if m := &w.Members[i]; needsOwn(m) {
			// One that works goes on doing so, without the family that has just been added.
			if err := book.complete(&m.Addresses); err != nil && len(m.Addresses) == 0 {
				m.Refusal = err.Error()
			}
		}
	}
	return fault
}

func (b addressBook) keep(texts []string) (kept []string) {
	for _, address := range cidr.ParseAddresses(texts) {
		if !b.taken[address] && cidr.Covered(cidr.Only(address), b.ranges) {
			b.taken[address], kept = true, append(kept, address.String())
		}
	}
	return kept
}

// complete adds an address of each family that is missing, or else changes nothing.
func (b addressBook) complete(texts *[]string) error {
	addresses := cidr.ParseAddresses(*texts)
	for _, everything := range cidr.Everything {
		ranges := cidr.OfFamily(b.ranges, everything.Addr())
		if len(ranges) == 0 || slices.ContainsFunc(addresses, everything.Contains) {
			continue
		}
		address, found := b.firstFree(ranges)
		if !found {
			return fmt.Errorf("no address is free in %v", ranges)
		}
		addresses = append(addresses, address)
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	for _, address := range addresses {
		b.taken[address] = true
	}
	*texts = cidr.Texts[string](addresses)
	return nil
}

// firstFree passes over a range's own address and IPv4's broadcast, unless it has no others (RFC 3021, RFC 6164).
func (b addressBook) firstFree(ranges []netip.Prefix) (netip.Addr, bool) {
	for _, prefix := range ranges {
		first, last := prefix.Addr(), netipx.PrefixLastIP(prefix)
		if first.BitLen()-prefix.Bits() > 1 {
			if first = first.Next(); last.Is4() {
				last = last.Prev()
			}
		}
		for address := first; address.IsValid() && !last.Less(address); address = address.Next() {
			if !b.taken[address] {
				return address, true
			}
		}
	}
	return netip.Addr{}, false
}
