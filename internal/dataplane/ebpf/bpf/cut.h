// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// UDP's GSO packets inside VXLAN, which a virtual link passes on whole. Most kernels would still take one for a tunnel's
// once it has left that, and lose it. So it is cut first: sixlane0 has no offloads for tunnels, and its peer hands each
// piece back to the uplink. The source MAC, which no one reads, remembers which that was.
#pragma once

#include "deliver.h"

struct return_address {
	__be16 tag;
	__u32 ifindex;
} __attribute__((packed, aligned(2)));

#define RETURN_TAG bpf_htons(0x0260) // the stack's own frames have STACK_MAC

INLINE bool holds_udp(struct __sk_buff *skb, __u32 offset, bool ipv4)
{
	__u8 protocol = 0;

	return !READ(skb, offset + (ipv4 ? offsetof(struct iphdr, protocol) : offsetof(struct ipv6_header, next_header)), &protocol) &&
	       protocol == IPPROTO_UDP;
}

INLINE enum outcome send_to_be_cut(struct __sk_buff *skb, const struct node *node, struct decision *decision)
{
	struct return_address *source = in_place(skb, ETH_ALEN, sizeof(*source));

	if (!source)
		return DROP_CANNOT_REWRITE;
	*source = (struct return_address){RETURN_TAG, skb->ifindex};
	decision->ifindex = node->stack_ifindex;
	return TO_BE_CUT;
}

// return_if_cut continues for what the stack itself has sent.
INLINE enum outcome return_if_cut(struct __sk_buff *skb, struct decision *decision)
{
	const struct return_address *source = in_place(skb, ETH_ALEN, sizeof(*source));

	if (!source || source->tag != RETURN_TAG)
		return CONTINUE;
	decision->ifindex = source->ifindex;
	return skb->gso_size ? DROP_CANNOT_REWRITE : RECEIVE_AGAIN; // or it would go round for ever
}
