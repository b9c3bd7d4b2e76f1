// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// What all tunnels share: making room for an outer header, writing it, and taking it off.
#pragma once

#include "deliver.h"

#define OUTER_HOP_LIMIT 64

#define KEEP_OFFLOADS (BPF_F_ADJ_ROOM_FIXED_GSO | BPF_F_ADJ_ROOM_NO_CSUM_RESET)
#define IPV6_IS_LONGER_BY (sizeof(struct ipv6_header) - sizeof(struct iphdr))

// make_room takes the flags that tell GSO which headers will fill it.
INLINE enum outcome make_room(struct __sk_buff *skb, __u32 length, __u64 headers)
{
	long error = bpf_skb_adjust_room(skb, length, BPF_ADJ_ROOM_MAC, KEEP_OFFLOADS | headers);

	if (error != ERROR_ALREADY)
		return rewritten(error);

	// The kernel records one layer of encapsulation, and this packet has its own. Plain room does for a second.
	bool ipv4 = headers & BPF_F_ADJ_ROOM_ENCAP_L3_IPV4;
	__be16 outer = bpf_htons(ipv4 ? ETH_P_IP : ETH_P_IPV6);

	if (skb->protocol == outer)
		return rewritten(bpf_skb_adjust_room(skb, length, BPF_ADJ_ROOM_MAC, KEEP_OFFLOADS));
	// Changing the family takes the difference between the two headers out of the room, or adds it.
	length += ipv4 ? IPV6_IS_LONGER_BY : -IPV6_IS_LONGER_BY;
	return rewritten(skb->gso_size || bpf_skb_adjust_room(skb, length, BPF_ADJ_ROOM_MAC, KEEP_OFFLOADS) ||
			 bpf_skb_change_proto(skb, outer, 0));
}

// remove_outer leaves the packet that starts at an offset. With the flags for the headers that go, a GSO packet
// forgets its tunnel, which doubles its speed through the stack. Older kernels lack them.
INLINE enum outcome remove_outer(struct __sk_buff *skb, __u32 offset, bool ipv4, __u64 headers)
{
	__s32 change = ETH_HLEN - offset;
	__u64 flags = KEEP_OFFLOADS | (ipv4 ? ROOM_DECAP_IPV4 : ROOM_DECAP_IPV6);
	long error = bpf_skb_adjust_room(skb, change, BPF_ADJ_ROOM_MAC, flags | headers);

	if (error == ERROR_INVALID)
		error = bpf_skb_adjust_room(skb, change, BPF_ADJ_ROOM_MAC, flags);
	return error ? DROP_MALFORMED : CONTINUE;
}

// DSCP and ECN both go out (RFC 6040 §4.1).
INLINE enum outcome write_outer_ipv6(struct __sk_buff *skb, const struct node *node, const union addr *to, __be32 class_and_label,
				     __u8 next_header)
{
	__u32 payload_length = skb->len - ETH_HLEN - sizeof(struct ipv6_header);
	struct ethhdr *ethernet = in_place(skb, 0, ETH_HLEN + sizeof(struct ipv6_header));

	if (!ethernet)
		return DROP_CANNOT_REWRITE;
	ethernet->h_proto = bpf_htons(ETH_P_IPV6);

	struct ipv6_header *outer = (void *)(ethernet + 1);

	outer->class_and_label = class_and_label;
	// Only a GSO packet can overflow this, and segmentation writes each length anew.
	outer->payload_length = payload_length > 0xffff ? 0 : bpf_htons(payload_length);
	outer->next_header = next_header;
	outer->hop_limit = OUTER_HOP_LIMIT;
	outer->source = node->address;
	outer->destination = *to;
	return CONTINUE;
}
