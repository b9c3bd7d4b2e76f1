// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The outer flow label (RFC 6438 §3). An ICMP error from the underlay quotes it, and nothing else in the quote says which
// network the packet inside was on. So a tenant's label has its top bit set, and ends in the network's number, masked by
// a hash of the inner addresses. The 8 bits between still come from the flow.
#pragma once

#include "packet.h"

#define TENANT_LABEL 0x80000
#define NETWORK_BITS 11
#define NETWORK_MASK ((1 << NETWORK_BITS) - 1)

INLINE __u32 plain_label(__u64 flow_hash)
{
	return flow_hash & (TENANT_LABEL - 1) ?: 1;
}

INLINE __u32 mask_of(const union addr *one, const union addr *other)
{
	return (one->words[3] ^ other->words[3]) * 0x9e3779b9U >> (32 - NETWORK_BITS);
}

INLINE __u32 tenant_label(__u32 label, const struct packet *inner)
{
	return TENANT_LABEL | (label & ~NETWORK_MASK) | (inner->network ^ mask_of(&inner->source, &inner->destination));
}

INLINE __u16 network_of_label(__u32 label, const union addr *source, const union addr *destination)
{
	return label & TENANT_LABEL ? (label & NETWORK_MASK) ^ mask_of(source, destination) : DEFAULT_NETWORK;
}
