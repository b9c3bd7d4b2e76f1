package harness

import (
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
)

var addressesByValue = cmpopts.EquateComparable(netip.Addr{}, netip.AddrPort{}, netip.Prefix{})

// Family is an address family.
type Family string

// The families.
const (
	IPv4 Family = "IPv4"
	IPv6 Family = "IPv6"
)

// Families lists both.
var Families = []Family{IPv4, IPv6}

// EachFamily runs a subtest for each family.
func EachFamily(t *testing.T, test func(t *testing.T, family Family)) {
	t.Helper()
	for _, family := range Families {
		t.Run(string(family), func(t *testing.T) { test(t, family) })
	}
}

// FamilyOf returns an address's family.
func FamilyOf(address netip.Addr) Family {
	if address.Is4() {
		return IPv4
	}
	return IPv6
}

// Pick returns the first address of this family, or else the zero one.
func (f Family) Pick(addresses []netip.Addr) netip.Addr {
	for _, address := range addresses {
		if FamilyOf(address) == f {
			return address
		}
	}
	return netip.Addr{}
}

// Choose returns the one of two values that is for the family.
func Choose[T any](family Family, ipv4, ipv6 T) T {
	if family == IPv4 {
		return ipv4
	}
	return ipv6
}

// Addresses parses addresses that are known to be well formed.
func Addresses[S ~string](texts ...S) []netip.Addr {
	var addresses []netip.Addr
	for _, text := range texts {
		addresses = append(addresses, netip.MustParseAddr(string(text)))
	}
	return addresses
}
