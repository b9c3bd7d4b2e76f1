// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Giving a TCP or UDP packet, or an ICMP error about one, other addresses and ports (RFC 3022 §4, RFC 5508 §4.2).
#pragma once

#include "deliver.h"
#include "flow.h"

#define TCP_CHECKSUM_OFFSET 16
#define UDP_CHECKSUM_OFFSET 6

// difference is what new bytes add to a checksum (RFC 1624), wherever they stand. An IPv4 address's mapped form adds
// as much before as after, so one sum serves both families.
INLINE __u32 difference(const void *old, const void *new, __u32 length)
{
	return bpf_csum_diff((void *)old, length, (void *)new, length, 0);
}

#define BOTH_ADDRESSES (2 * sizeof(union addr))

INLINE long write_addresses(struct __sk_buff *skb, __u32 at, bool ipv4, const union addr *source,
			    const union addr *destination, __u32 change)
{
	if (!ipv4) {
		at += offsetof(struct ipv6_header, source);
		return bpf_skb_store_bytes(skb, at, source, sizeof(*source), BPF_F_RECOMPUTE_CSUM) ||
		       bpf_skb_store_bytes(skb, at + sizeof(*source), destination, sizeof(*destination), BPF_F_RECOMPUTE_CSUM);
	}

	__be32 pair[] = {source->words[3], destination->words[3]};

	return bpf_skb_store_bytes(skb, at + offsetof(struct iphdr, saddr), pair, sizeof(pair), 0) ||
	       bpf_l3_csum_replace(skb, at + offsetof(struct iphdr, check), 0, change, 0);
}

INLINE __be32 ports_of(const struct tuple *tuple)
{
	return (__u32)tuple->destination_port << 16 | tuple->source_port;
}

INLINE enum outcome translate_transport(struct __sk_buff *skb, struct packet *packet, const struct tuple *old,
					const struct tuple *new)
{
	bool udp = packet->protocol == IPPROTO_UDP;
	__u32 checksum_at = packet->payload_offset + (udp ? UDP_CHECKSUM_OFFSET : TCP_CHECKSUM_OFFSET);
	__u32 change = difference(old, new, BOTH_ADDRESSES);
	__u64 flags = udp ? BPF_F_MARK_MANGLED_0 : 0; // a UDP checksum of 0 means none (RFC 768)

	TRY(rewritten(write_addresses(skb, ETH_HLEN, packet->ipv4, &new->source, &new->destination, change)));
	packet->source = new->source;
	packet->destination = new->destination;
	packet->source_port = new->source_port;
	packet->destination_port = new->destination_port;
	if (packet->fragment == LATER_FRAGMENT)
		return CONTINUE;
	return rewritten(bpf_skb_store_bytes(skb, packet->payload_offset, &new->source_port, sizeof(__be32), 0) ||
			 bpf_l4_csum_replace(skb, checksum_at, 0, change, flags | BPF_F_PSEUDO_HDR) ||
			 bpf_l4_csum_replace(skb, checksum_at, ports_of(old), ports_of(new), flags | sizeof(__be32)));
}

// The quoted transport checksum stays as it is: the quote may end before it, and no one checks it (RFC 5508 §4.1).
INLINE enum outcome translate_quote(struct __sk_buff *skb, const struct packet *error, const struct tuple *old,
				    const struct tuple *new)
{
	__u32 checksum_at = error->payload_offset + offsetof(struct icmp_header, checksum);
	__u32 change = difference(old, new, BOTH_ADDRESSES);
	__be16 ports[] = {new->destination_port, new->source_port};

	// A quoted IPv4 header's own checksum makes up for its addresses.
	return rewritten(write_addresses(skb, quote_offset(error), error->ipv4, &new->destination, &new->source, change) ||
			 (!error->ipv4 && bpf_l4_csum_replace(skb, checksum_at, 0, change, BPF_F_PSEUDO_HDR)) ||
			 bpf_skb_store_bytes(skb, error->quoted_ports_offset, ports, sizeof(ports), 0) ||
			 bpf_l4_csum_replace(skb, checksum_at, ports_of(old), ports_of(new), sizeof(ports)));
}

INLINE enum outcome translate_error(struct __sk_buff *skb, struct packet *error, const struct tuple *old,
				    const struct tuple *new)
{
	__u32 checksum_at = error->payload_offset + offsetof(struct icmp_header, checksum), change;

	TRY(translate_quote(skb, error, old, new));
	// A router on the way keeps its address.
	if (addr_equal(&error->source, &old->source)) {
		change = difference(old, new, BOTH_ADDRESSES);
		error->source = new->source;
	} else {
		change = difference(&old->destination, &new->destination, sizeof(union addr));
	}
	error->destination = new->destination;
	return rewritten(write_addresses(skb, ETH_HLEN, error->ipv4, &error->source, &error->destination, change) ||
			 (!error->ipv4 && bpf_l4_csum_replace(skb, checksum_at, 0, change, BPF_F_PSEUDO_HDR)));
}

// translate moves a packet, and its description, to another tuple.
SUBPROGRAM translate(struct __sk_buff *skb, struct passage *passage, const struct tuple *new)
{
	if (!passage || !new)
		return DROP_MALFORMED;
	if (passage->packet.icmp_error)
		TRY(translate_error(skb, &passage->packet, &passage->tuple, new));
	else
		TRY(translate_transport(skb, &passage->packet, &passage->tuple, new));
	passage->tuple = *new;
	return CONTINUE;
}
