package ebpf

import (
	"math"
	"math/bits"
	"net"
	"net/netip"
	"slices"

	"sixlane.dev/sixlane/internal/dataplane"
	"sixlane.dev/sixlane/internal/host"
	"sixlane.dev/sixlane/internal/srv6"
)

// encodeAddr gives an IPv4 address its mapped form, and no address all zeros.
func encodeAddr(addr netip.Addr) bpfAddr { return bpfAddr{Bytes: addr.As16()} }

func encodePrefix(network dataplane.Network, prefix netip.Prefix) bpfRouteKey {
	const networkBits = 32
	return bpfRouteKey{Bits: networkBits + mappedBits(prefix), Network: uint32(network), Address: encodeAddr(prefix.Addr())}
}

// mappedBits is a prefix's length once its address has 128 bits.
func mappedBits(prefix netip.Prefix) uint32 {
	return uint32(128 - prefix.Addr().BitLen() + prefix.Bits())
}

func encodeTunnel(tunnel srv6.Tunnel, family srv6.Family) bpfTunnel {
	return bpfTunnel{Endpoint: encodeAddr(tunnel.Endpoint), Sid: encodeAddr(tunnel.SID), Routable: tunnel.Routable, Family: uint8(family)}
}

func encodeNode(node dataplane.Node, door host.Door) bpfNode {
	return bpfNode{
		Address:      encodeAddr(node.Address),
		Locator:      encodeAddr(node.Locator.Addr()),
		LocatorMask:  bpfAddr{Bytes: [16]byte(net.CIDRMask(node.Locator.Bits(), 128))},
		StackIfindex: uint32(door.Index),
		Mtu:          uint32(node.MTU),
	}
}

func encodeLocals(attachments []dataplane.Attachment, guards map[string]dataplane.Guard, nodeAddresses []netip.Addr) map[bpfLocalKey]bpfLocal {
	locals := map[bpfLocalKey]bpfLocal{}
	for _, a := range attachments {
		for _, addr := range a.Addresses {
			key := bpfLocalKey{Address: encodeAddr(addr), Network: uint32(a.Network)}
			locals[key] = bpfLocal{
				Ifindex: uint32(a.Link.Index), Mac: a.MAC, Shaped: a.Shaped,
				Ingress: uint64(guards[a.Pod].Ingress), Egress: uint64(guards[a.Pod].Egress),
			}
		}
	}
	for _, addr := range nodeAddresses {
		locals[bpfLocalKey{Address: encodeAddr(addr), Network: uint32(dataplane.DefaultNetwork)}] = bpfLocal{IsNode: true}
	}
	return locals
}

func encodeSenders(attachments []dataplane.Attachment, guards map[string]dataplane.Guard) map[uint32]bpfSender {
	senders := map[uint32]bpfSender{}
	for _, a := range attachments {
		sender := bpfSender{Network: uint32(a.Network), Guarded: guards[a.Pod] != dataplane.Guard{}}
		for _, addr := range a.Addresses {
			if addr.Is4() {
				sender.Ipv4 = encodeAddr(addr)
			} else {
				sender.Ipv6 = encodeAddr(addr)
			}
		}
		if a.AfterShaper.Index != 0 {
			senders[uint32(a.AfterShaper.Index)] = sender
			sender.Shaped = true
		}
		senders[uint32(a.Link.Index)] = sender
	}
	return senders
}

func encodeDomain(prefixes []netip.Prefix) map[bpfRouteKey]bool {
	domain := make(map[bpfRouteKey]bool, len(prefixes))
	for _, prefix := range prefixes {
		domain[encodePrefix(dataplane.DefaultNetwork, prefix)] = true
	}
	return domain
}

var routeKinds = map[dataplane.RouteKind]bpfRouteKind{
	dataplane.RouteLocal:       bpfRouteKindROUTE_LOCAL,
	dataplane.RouteTunnel:      bpfRouteKindROUTE_TUNNEL,
	dataplane.RouteUnreachable: bpfRouteKindROUTE_UNREACHABLE,
	dataplane.RouteForbidden:   bpfRouteKindROUTE_FORBIDDEN,
}

func encodeRoutes(routes map[dataplane.RouteKey]dataplane.Route) map[bpfRouteKey]bpfRoute {
	encoded := make(map[bpfRouteKey]bpfRoute, len(routes))
	for key, route := range routes {
		encoded[encodePrefix(key.Network, key.Prefix)] = bpfRoute{Kind: routeKinds[route.Kind], Tunnel: encodeTunnel(route.Tunnel, route.Family)}
	}
	return encoded
}

func encodeSIDs(sids map[netip.Addr]dataplane.SID) map[bpfAddr]bpfSid {
	encoded := make(map[bpfAddr]bpfSid, len(sids))
	for addr, sid := range sids {
		encoded[encodeAddr(addr)] = bpfSid{
			Behavior: uint32(sid.Behavior), Network: uint32(sid.Network), Tunnel: encodeTunnel(sid.Tunnel, sid.Family), Color: sid.Color,
		}
	}
	return encoded
}

// keyPolicies leaves the values as they are: the kernel's form of each takes two kilobytes.
func keyPolicies(policies map[dataplane.PolicyKey]dataplane.Policy) map[bpfPolicyKey]dataplane.Policy {
	keyed := make(map[bpfPolicyKey]dataplane.Policy, len(policies))
	for key, policy := range policies {
		keyed[bpfPolicyKey{Endpoint: encodeAddr(key.Endpoint), Color: key.Color, Family: uint32(key.Family)}] = policy
	}
	return keyed
}

// encodePolicy shares out the 32-bit flow hashes among the lists, by weight.
func encodePolicy(policy dataplane.Policy) bpfPolicy {
	encoded := bpfPolicy{Count: uint32(len(policy.Lists))}
	for i := range encoded.Lists {
		encoded.Lists[i].LastHash = math.MaxUint32
	}

	var total, sofar uint64
	for _, list := range policy.Lists {
		total += uint64(list.Weight)
	}
	for i, list := range policy.Lists {
		sofar += uint64(list.Weight)
		high, low := bits.Mul64(sofar, math.MaxUint32)
		lastHash, _ := bits.Div64(high, low, total)

		entry := &encoded.Lists[i]
		entry.LastHash, entry.Count, entry.Reduced = uint32(lastHash), uint8(len(list.Waypoints)), policy.Reduced
		if list.End.IsValid() {
			entry.Whole, entry.OwnEnd = true, encodeTunnel(srv6.Tunnel{SID: list.End, Routable: true}, srv6.AnyFamily)
		}
		for j, waypoint := range slices.Backward(list.Waypoints) {
			entry.Waypoints[len(list.Waypoints)-1-j] = encodeAddr(waypoint)
		}
	}
	return encoded
}
