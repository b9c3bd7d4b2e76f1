package srv6

import "net/netip"

// Family is the version of the packets in a tunnel.
type Family uint8

// The families.
const (
	AnyFamily Family = 0
	IPv4      Family = 4
	IPv6      Family = 6
)

// Families lists those that a packet can have.
var Families = []Family{IPv4, IPv6}

// FamilyOf returns an address's family.
func FamilyOf(addr netip.Addr) Family {
	if addr.Is4() {
		return IPv4
	}
	return IPv6
}

// ParseFamily is the reverse of String.
func ParseFamily(name string) Family {
	for _, family := range Families {
		if name == family.String() {
			return family
		}
	}
	return AnyFamily
}

// String returns "IPv4" or "IPv6", and nothing for AnyFamily.
func (f Family) String() string {
	switch f {
	case IPv4:
		return "IPv4"
	case IPv6:
		return "IPv6"
	}
	return ""
}

// Decapsulation returns the behaviour that ends a tunnel of this family.
func (f Family) Decapsulation() Behavior {
	if f == IPv4 {
		return EndDT4
	}
	return EndDT6
}

// Delivers returns the family of End.DT4 or End.DT6, and AnyFamily for a behaviour that ends no tunnel.
func (b Behavior) Delivers() Family {
	switch b {
	case EndDT4:
		return IPv4
	case EndDT6:
		return IPv6
	}
	return AnyFamily
}
