// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The last steps on this node: the hop limit, congestion marks, and handing a packet to a pod or to the stack.
#pragma once

#include "packet.h"

// sixlane0's, as in internal/host.
#define STACK_MAC {0x02, 0x5f, 0x00, 0x00, 0x00, 0x01}

INLINE enum outcome rewritten(long error)
{
	return error ? DROP_CANNOT_REWRITE : CONTINUE;
}

INLINE enum outcome decrement_hop_limit(struct __sk_buff *skb, const struct packet *packet)
{
	__u8 hop_limit = packet->hop_limit - 1;

	if (!packet->ipv4)
		return rewritten(bpf_skb_store_bytes(skb, ETH_HLEN + offsetof(struct ipv6_header, hop_limit), &hop_limit,
						     sizeof(hop_limit), BPF_F_RECOMPUTE_CSUM));

	struct iphdr *header = in_place(skb, ETH_HLEN, sizeof(*header));

	if (!header && bpf_skb_pull_data(skb, ETH_HLEN + sizeof(*header)) == 0)
		header = in_place(skb, ETH_HLEN, sizeof(*header));
	if (!header)
		return DROP_CANNOT_REWRITE;

	__u32 sum = header->check + bpf_htons(0x0100); // RFC 1624

	header->ttl = hop_limit;
	header->check = sum + (sum >= 0xffff);
	return CONTINUE;
}

// RFC 3168 §5
enum ecn { NOT_ECT, ECT_1, ECT_0, CONGESTED };
#define ECN_MASK 3

// copy_congestion carries the underlay's mark into the packet that it held (RFC 6040 §4.2).
INLINE enum outcome copy_congestion(struct __sk_buff *skb, const struct packet *inner, enum ecn outer)
{
	enum ecn before = inner->traffic_class & ECN_MASK;

	if (outer == CONGESTED && before == NOT_ECT)
		return DROP_CONGESTION;
	if (before == outer || !(outer == CONGESTED || (outer == ECT_1 && before == ECT_0)))
		return CONTINUE;

	__be16 old_word;

	TRY(rewritten(bpf_skb_load_bytes(skb, ETH_HLEN, &old_word, sizeof(old_word))));

	__be16 new_word = old_word ^ bpf_htons(inner->ipv4 ? before ^ outer : (before ^ outer) << 4);

	if (!inner->ipv4)
		return rewritten(bpf_skb_store_bytes(skb, ETH_HLEN, &new_word, sizeof(new_word), BPF_F_RECOMPUTE_CSUM));

	__u32 checksum_at = ETH_HLEN + offsetof(struct iphdr, check);

	return rewritten(bpf_skb_store_bytes(skb, ETH_HLEN, &new_word, sizeof(new_word), 0) ||
			 bpf_l3_csum_replace(skb, checksum_at, old_word, new_word, sizeof(new_word)));
}

INLINE enum outcome address_frame(struct __sk_buff *skb, const __u8 *mac)
{
	struct ethhdr *header = in_place(skb, 0, sizeof(*header));

	if (!header)
		return DROP_CANNOT_REWRITE;
	__builtin_memcpy(header->h_dest, mac, ETH_ALEN);
	__builtin_memcpy(header->h_source, mac, ETH_ALEN);
	header->h_proto = skb->protocol;
	return CONTINUE;
}

INLINE enum outcome to_pod(struct __sk_buff *skb, const struct local *pod, struct decision *decision)
{
	TRY(address_frame(skb, pod->mac));
	skb->mark = 0; // the node's marks would survive redirect_peer
	decision->ifindex = pod->ifindex;
	return pod->shaped ? TO_SHAPED_POD : TO_POD;
}

#define IPPROTO_ETHER 143

// could_be_srv6 holds for what an SRv6 endpoint might act on. Linux looks past an Authentication Header, as we do not.
INLINE bool could_be_srv6(const struct packet *packet)
{
	__u8 payload = packet->protocol;

	return !packet->ipv4 && (packet->srh_offset || payload == IPPROTO_IPIP || payload == IPPROTO_IPV6 ||
				 payload == IPPROTO_ETHER || payload == IPPROTO_AH);
}

INLINE bool is_ip_in_ipv4(const struct packet *packet)
{
	return packet->ipv4 && (packet->protocol == IPPROTO_IPIP || packet->protocol == IPPROTO_IPV6);
}

// could_be_overlay holds for what a node would take for another's IP-in-IP or VXLAN. Pods may send such to anyone else.
INLINE bool could_be_overlay(const struct node *node, const struct packet *packet)
{
	bool vxlan = packet->protocol == IPPROTO_UDP && node->vxlan_port && packet->destination_port == node->vxlan_port;

	return (vxlan || (node->accepts_ipip && is_ip_in_ipv4(packet))) && in_domain(&packet->destination);
}

// to_stack makes a packet arrive on sixlane0, the one place where it passes a strict rp_filter.
//
// As a router's hardware does with its CPU, we leave the rare cases to the stack: it answers an expired or
// oversize packet with the right error at a bounded rate, or fragments it.
INLINE enum outcome to_stack(struct __sk_buff *skb, const struct node *node, const struct packet *packet,
			     enum outcome why, struct decision *decision)
{
	const __u8 mac[ETH_ALEN] = STACK_MAC;

	if (packet->network != DEFAULT_NETWORK) // a tenant has no stack
		return why == STACK_HOP_LIMIT ? DROP_HOP_LIMIT : DROP_NO_ROUTE;
	// Masqueraded, a pod's tunnel would look like this node's own, also to routers whose SIDs we do not know.
	if ((why == STACK_OUTSIDE || why == STACK_NODE) && (could_be_srv6(packet) || could_be_overlay(node, packet)))
		return DROP_POD_ENTERS_DOMAIN;

	TRY(address_frame(skb, mac));
	decision->ifindex = node->stack_ifindex;
	return why;
}
