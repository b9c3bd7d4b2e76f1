package host

import (
	"net"
	"net/netip"
	"slices"

	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// clause is one match or one action of an nftables rule.
type clause []expr.Any

type rule struct {
	comment string
	clauses []clause
}

func (r rule) expressions() []expr.Any { return slices.Concat(r.clauses...) }

func metaIs(key expr.MetaKey, value []byte) clause {
	return clause{&expr.Meta{Key: key, Register: 1}, &expr.Cmp{Register: 1, Data: value}}
}

func interfaceName(name string) []byte {
	padded := make([]byte, unix.IFNAMSIZ)
	copy(padded, name)
	return padded
}

func cameInByDoor() clause            { return cameInBy(doorName) }
func cameInBy(name string) clause     { return metaIs(expr.MetaKeyIIFNAME, interfaceName(name)) }
func isIPv6() clause                  { return metaIs(expr.MetaKeyNFPROTO, []byte{unix.NFPROTO_IPV6}) }
func leavesBy(name string) clause     { return metaIs(expr.MetaKeyOIFNAME, interfaceName(name)) }
func protocolIs(protocol byte) clause { return metaIs(expr.MetaKeyL4PROTO, []byte{protocol}) }

func isOwn() clause { return metaIs(expr.MetaKeyIIF, make([]byte, 4)) }

func cameInByGroup(group uint32) clause {
	return metaIs(expr.MetaKeyIIFGROUP, binaryutil.NativeEndian.PutUint32(group))
}

func sourceIn(prefix netip.Prefix) clause      { return addressIn(prefix, 0) }
func destinationIn(prefix netip.Prefix) clause { return addressIn(prefix, 1) }

// addressIn matches the first or the second address of the IP header.
func addressIn(prefix netip.Prefix, which uint32) clause {
	family, first, length := byte(unix.NFPROTO_IPV6), uint32(8), uint32(net.IPv6len)
	if prefix.Addr().Is4() {
		family, first, length = unix.NFPROTO_IPV4, 12, net.IPv4len
	}
	return append(metaIs(expr.MetaKeyNFPROTO, []byte{family}),
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: first + which*length, Len: length},
		keepBits(net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())),
		&expr.Cmp{Register: 1, Data: prefix.Addr().AsSlice()},
	)
}

func destinationPortIs(port uint16) clause {
	return clause{
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: 2, Len: 2},
		&expr.Cmp{Register: 1, Data: binaryutil.BigEndian.PutUint16(port)},
	}
}

func keepBits(mask []byte) *expr.Bitwise {
	return &expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: uint32(len(mask)), Mask: mask, Xor: make([]byte, len(mask))}
}

func hasExtension(kind byte) clause {
	return clause{
		&expr.Exthdr{DestRegister: 1, Op: expr.ExthdrOpIpv6, Type: kind, Len: 1, Flags: unix.NFT_EXTHDR_F_PRESENT},
		&expr.Cmp{Register: 1, Data: []byte{1}},
	}
}

func wasDNATed() clause {
	const statusDNAT = 1 << 5 // IPS_DST_NAT
	return hasBit(&expr.Ct{Key: expr.CtKeySTATUS, Register: 1}, statusDNAT)
}

func hasMark(bit uint32) clause { return hasBit(&expr.Meta{Key: expr.MetaKeyMARK, Register: 1}, bit) }

func hasBit(load expr.Any, bit uint32) clause {
	return clause{load, keepBits(binaryutil.NativeEndian.PutUint32(bit)), &expr.Cmp{Op: expr.CmpOpNeq, Register: 1, Data: make([]byte, 4)}}
}

func accept() clause     { return clause{&expr.Verdict{Kind: expr.VerdictAccept}} }
func drop() clause       { return clause{&expr.Verdict{Kind: expr.VerdictDrop}} }
func masquerade() clause { return clause{&expr.Masq{}} }

func moveSourcePort(first, last uint16) clause {
	return withPorts(first, last, &expr.NAT{Type: expr.NATTypeSourceNAT, Family: unix.NFPROTO_INET, RegProtoMin: 1, RegProtoMax: 2, Specified: true})
}

func masqueradeFrom(first, last uint16) clause {
	return withPorts(first, last, &expr.Masq{ToPorts: true, RegProtoMin: 1, RegProtoMax: 2})
}

func withPorts(first, last uint16, translate expr.Any) clause {
	return clause{
		&expr.Immediate{Register: 1, Data: binaryutil.BigEndian.PutUint16(first)},
		&expr.Immediate{Register: 2, Data: binaryutil.BigEndian.PutUint16(last)},
		translate,
	}
}
