package vpp

import (
	"net/netip"

	"go.fd.io/govpp/binapi/interface_types"
	"go.fd.io/govpp/binapi/ip_types"
)

type index = interface_types.InterfaceIndex

// none is VPP's index for nothing, and in a dump for everything.
const none = ^uint32(0)

func encodeFamily(ipv6 bool) ip_types.AddressFamily {
	if ipv6 {
		return ip_types.ADDRESS_IP6
	}
	return ip_types.ADDRESS_IP4
}

func encodeAddress(address netip.Addr) ip_types.Address {
	encoded := ip_types.Address{Af: encodeFamily(address.Is6())}
	copy(encoded.Un.XXX_UnionData[:], address.AsSlice())
	return encoded
}

func decodeAddress(address ip_types.Address) netip.Addr {
	if address.Af == ip_types.ADDRESS_IP6 {
		return netip.AddrFrom16(address.Un.GetIP6())
	}
	return netip.AddrFrom4(address.Un.GetIP4())
}

// decodeOptional takes zeros for no address.
func decodeOptional(address ip_types.Address) netip.Addr {
	if decoded := decodeAddress(address); !decoded.IsUnspecified() {
		return decoded
	}
	return netip.Addr{}
}

func encodePrefix(prefix netip.Prefix) ip_types.Prefix {
	return ip_types.Prefix{Address: encodeAddress(prefix.Addr()), Len: uint8(prefix.Bits())}
}

func decodePrefix(prefix ip_types.Prefix) netip.Prefix {
	return netip.PrefixFrom(decodeAddress(prefix.Address), int(prefix.Len))
}
