// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Frames as payloads: H.Encaps.L2 and End.DX2 (RFC 8986 §5.3, §4.9). The kernel's helpers resize only IP packets, and
// only behind the Ethernet header, so a frame's own header is moved by hand.
#pragma once

#include "headend.h"

#define MAX_TAGS 2

struct tag {
	__be16 type;
	__be16 control;
};

INLINE bool is_tag(__be16 type)
{
	return type == bpf_htons(ETH_P_8021Q) || type == bpf_htons(ETH_P_8021AD);
}

INLINE __be16 type_behind_tags(struct __sk_buff *skb, __be16 type, __u32 *offset)
{
	for (int i = 0; i < MAX_TAGS && is_tag(type); i++) {
		*offset += sizeof(struct tag);
		if (READ(skb, *offset - sizeof(type), &type))
			return 0;
	}
	return type;
}

// A frame's header as it is on the wire. Its type follows the last tag that it has.
struct frame_header {
	__u8 addresses[2 * ETH_ALEN];
	struct tag tags[MAX_TAGS + 1];
};

// make_room_for_frame leaves some room between a new Ethernet header and all of the frame that was there.
SUBPROGRAM make_room_for_frame(struct __sk_buff *skb, __u32 room, __u32 mtu)
{
	struct frame_header header = {};
	__u64 tags = 0;

	for (; tags < MAX_TAGS && skb->vlan_present; tags++) {
		header.tags[tags] = (struct tag){skb->vlan_proto, bpf_htons(skb->vlan_tci)};
		TRY(rewritten(bpf_skb_vlan_pop(skb)));
	}
	if (skb->vlan_present)
		return DROP_TOO_MANY_HEADERS;

	__u32 length = ETH_HLEN + tags * sizeof(struct tag);

	// The MTU leaves room for one tag. No sender on a wire is told of a frame that is too long.
	if (skb->gso_size || skb->len - ETH_HLEN + length > mtu + ETH_HLEN + sizeof(struct tag))
		return DROP_TOO_BIG;
	TRY(rewritten(bpf_skb_load_bytes(skb, 0, header.addresses, sizeof(header.addresses)) ||
		      bpf_skb_load_bytes(skb, sizeof(header.addresses), &header.tags[tags].type, sizeof(__be16))));
	// Padded as on a wire, which is also the least that the far end can unwrap.
	if (skb->len < ETH_ZLEN)
		TRY(rewritten(bpf_skb_change_tail(skb, ETH_ZLEN, 0)));
	if (skb->protocol != bpf_htons(ETH_P_IPV6))
		TRY(pose_as_ipv6(skb));
	TRY(rewritten(bpf_skb_adjust_room(skb, room + length, BPF_ADJ_ROOM_MAC, BPF_F_ADJ_ROOM_NO_CSUM_RESET)));

	// The neighbour code, which writes this header anew, refuses one that is addressed to a group.
	const __u8 unicast = 0;

	return rewritten(bpf_skb_store_bytes(skb, 0, &unicast, sizeof(unicast), 0) ||
			 bpf_skb_store_bytes(skb, ETH_HLEN + room, &header, length, 0));
}

// unwrap_frame leaves the packet's protocol wrong, for the veth that it then crosses to put right.
INLINE enum outcome unwrap_frame(struct __sk_buff *skb, const struct packet *outer)
{
	struct ethhdr header = {};

	if (outer->protocol != IPPROTO_ETHER)
		return DROP_WRONG_PAYLOAD;
	// As IPv4, what is left may be as short as 20 bytes.
	if (READ(skb, outer->payload_offset, &header) ||
	    bpf_skb_adjust_room(skb, -outer->payload_offset, BPF_ADJ_ROOM_MAC, ROOM_DECAP_IPV4))
		return DROP_MALFORMED;
	return rewritten(bpf_skb_store_bytes(skb, 0, &header, sizeof(header), 0));
}
