// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// This node's SIDs. Those of its locator may be the start of a NEXT-CSID container (RFC 9800 §4.1): the block, then 32
// bits of node and function, then the CSIDs that are still to come.
#pragma once

#include "outcome.h"

#define WORDS 4

INLINE bool in_locator(const struct node *node, const union addr *address)
{
	return (address->halves[0] & node->locator_mask.halves[0]) == node->locator.halves[0] &&
	       (address->halves[1] & node->locator_mask.halves[1]) == node->locator.halves[1];
}

INLINE bool is_ours(const struct node *node, const union addr *segment)
{
	union addr key = *segment;

	return addr_equal(segment, &node->address) || in_locator(node, segment) || bpf_map_lookup_elem(&sids, &key);
}

// first_of returns the SID that a container of ours starts with.
INLINE union addr first_of(const struct node *node, const union addr *container)
{
	union addr sid = *container;

	for (int i = 1; i < WORDS; i++)
		sid.words[i] &= node->block_mask.words[i - 1];
	return sid;
}

// rest_of returns the container without that SID (RFC 9800 §4.1.1, N05 and N06).
INLINE union addr rest_of(const struct node *node, const union addr *container)
{
	union addr rest = {};

	for (int i = 0; i < WORDS - 1; i++)
		rest.words[i] = (container->words[i] & node->block_mask.words[i]) |
				(container->words[i + 1] & ~node->block_mask.words[i]);
	return rest;
}

// Such a SID ends its list, so nothing may follow it.
INLINE bool is_final(const struct sid *sid)
{
	return sid && sid->behavior != BEHAVIOR_END && sid->behavior != BEHAVIOR_END_B6_ENCAPS;
}

INLINE enum outcome receive_again(struct __sk_buff *skb, struct decision *decision)
{
	decision->ifindex = skb->ifindex;
	return RECEIVE_AGAIN;
}
