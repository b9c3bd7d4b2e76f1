// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Receiving by the other encapsulations, and relaying the underlay's errors about them (RFC 2003 §4.1).
#pragma once

#include "cut.h"
#include "endpoint.h"
#include "overlay.h"

#define LAST_NETWORK 2000 // as in srv6/sid.go
#define IPV4_MINIMUM_MTU 576

// The packet inside an outer header.
struct inner {
	__u32 offset;
	__u32 network;
	bool ipv4;
};

// find_inner passes what is no tunnel that this node accepts.
INLINE enum outcome find_inner(struct __sk_buff *skb, const struct node *node, const struct packet *outer, struct inner *inner)
{
	*inner = (struct inner){outer->payload_offset, DEFAULT_NETWORK, outer->protocol == IPPROTO_IPIP};
	if (outer->protocol != IPPROTO_UDP)
		return node->accepts_ipip && is_ip_in_ipv4(outer) ? CONTINUE : PASS;

	struct vxlan_headers vxlan;

	if (!node->vxlan_port || outer->fragment == LATER_FRAGMENT || READ(skb, outer->payload_offset, &vxlan) ||
	    vxlan.destination_port != node->vxlan_port)
		return PASS;
	*inner = (struct inner){outer->payload_offset + sizeof(vxlan), bpf_ntohl(vxlan.vni) >> 8, vxlan.ethernet.h_proto == bpf_htons(ETH_P_IP)};
	if (!(vxlan.flags & VXLAN_HAS_VNI) || inner->network > LAST_NETWORK)
		return DROP_UNKNOWN_VNI;
	return inner->ipv4 || vxlan.ethernet.h_proto == bpf_htons(ETH_P_IPV6) ? CONTINUE : DROP_NOT_IP;
}

INLINE const union addr *own_address(const struct node *node, const struct packet *like)
{
	return like->ipv4 ? &node->ipv4 : &node->address;
}

// reported_mtu is 0 for any message but one about a packet that was too big (RFC 1191 §4, RFC 8201 §4).
INLINE __u32 reported_mtu(struct __sk_buff *skb, const struct packet *message)
{
	struct icmp_header icmp;

	if (bpf_skb_load_bytes(skb, message->payload_offset, &icmp, sizeof(icmp)))
		return 0;

	__u32 mtu = bpf_ntohl(icmp.rest);

	if (!message->ipv4)
		return icmp.type == ICMPV6_TOO_BIG && mtu >= IPV6_MINIMUM_MTU && mtu <= 0xffff ? mtu : 0;
	mtu &= 0xffff;
	return icmp.type == ICMP_UNREACHABLE && icmp.code == ICMP_FRAGMENTATION_NEEDED && mtu >= IPV4_MINIMUM_MTU ? mtu : 0;
}

// read_overlay_error finds the error that the sender of the packet inside should get. Any other message is the stack's.
SUBPROGRAM read_overlay_error(struct __sk_buff *skb, const struct packet *message, struct icmp_error *error)
{
	const struct node *node = this_node();
	struct packet sent = {};
	struct inner inner;

	if (!node || !message || !error)
		return PASS;

	__u32 mtu = reported_mtu(skb, message);

	if (!mtu || parse_ip(skb, quote_offset(message), message->ipv4, &sent) != CONTINUE ||
	    !addr_equal(&sent.source, own_address(node, message)) || find_inner(skb, node, &sent, &inner) != CONTINUE)
		return PASS;

	__u32 overhead = inner.offset - quote_offset(message);

	*error = (struct icmp_error){.quote_offset = inner.offset, .network = inner.network, .mtu = mtu - overhead};
	return overhead > QUOTE_LENGTH || read_quoted_addresses(skb, inner.ipv4, error) ? PASS : CONTINUE;
}

// relay_overlay_error continues once the frame holds an error for a pod of this node, or for the node itself.
INLINE enum outcome relay_overlay_error(struct __sk_buff *skb, const struct packet *message, struct arrival *arrival)
{
	struct icmp_error error = {};

	TRY(read_overlay_error(skb, message, &error));
	if (!sends_from(error.network, &error.to))
		return PASS;
	arrival->network = error.network;
	if (message->ipv4 && !addr_is_ipv4(&error.to)) {
		TRY(rewritten(bpf_skb_change_proto(skb, bpf_htons(ETH_P_IPV6), 0)));
		error.quote_offset += IPV6_IS_LONGER_BY;
	}
	return write_too_big(skb, &error);
}

// is_native holds for a packet between pods. One from elsewhere must meet conntrack, or its answer would be masqueraded.
INLINE bool is_native(const struct packet *packet)
{
	const struct route *back = find_local(DEFAULT_NETWORK, &packet->destination) ? find_route(DEFAULT_NETWORK, &packet->source) : NULL;

	return back && back->kind == ROUTE_TUNNEL;
}

// unwrap_overlay passes what is not ours, and continues once the frame holds a packet for a network of pods.
SUBPROGRAM unwrap_overlay(struct __sk_buff *skb, struct arrival *arrival, struct decision *decision)
{
	const struct node *node = this_node();
	bool ipv4 = skb->protocol == bpf_htons(ETH_P_IP);
	struct packet outer = {};
	struct inner inner;

	if (!node || !arrival || !decision || !(node->accepts_ipip || node->vxlan_port || node->accepts_native))
		return PASS;
	if ((!ipv4 && skb->protocol != bpf_htons(ETH_P_IPV6)) || skb->pkt_type != PACKET_HOST || skb->vlan_present ||
	    parse_ip(skb, ETH_HLEN, ipv4, &outer) != CONTINUE)
		return PASS;
	*arrival = (struct arrival){DEFAULT_NETWORK, NOT_ECT};
	if (!addr_equal(&outer.destination, own_address(node, &outer)))
		return node->accepts_native && is_native(&outer) ? CONTINUE : PASS;
	if (outer.protocol == (ipv4 ? IPPROTO_ICMP : IPPROTO_ICMPV6))
		return outer.fragment == WHOLE ? relay_overlay_error(skb, &outer, arrival) : PASS;

	enum outcome found = find_inner(skb, node, &outer, &inner);

	if (found != PASS && !in_domain(&outer.source))
		return DROP_OUTSIDE_DOMAIN;
	TRY(found);
	TRY(check_length(skb, &outer));
	if (outer.fragment != WHOLE)
		return DROP_FRAGMENTED_TUNNEL;

	bool vxlan = outer.protocol == IPPROTO_UDP;

	if (vxlan && skb->gso_size && holds_udp(skb, inner.offset, inner.ipv4))
		return send_to_be_cut(skb, node, decision);
	if (vxlan)
		bpf_csum_level(skb, BPF_CSUM_LEVEL_DEC); // a NIC's word for the outer checksum says nothing of the inner
	*arrival = (struct arrival){inner.network, outer.traffic_class & ECN_MASK};
	return remove_outer(skb, inner.offset, inner.ipv4, vxlan ? ROOM_DECAP_UDP : ROOM_DECAP_IPXIP4);
}
