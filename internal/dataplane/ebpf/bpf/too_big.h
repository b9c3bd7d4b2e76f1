// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Path MTU. The underlay tells us that a tunnel packet was too big, and we tell the sender of the packet inside
// (RFC 2473 §8.2). No state is kept: the sender's own stack remembers.
#pragma once

#include "headend.h"

// Enough for the longest outer header and the ports behind it, and within IPv4's 576 bytes (RFC 1812 §4.3.2.3).
#define QUOTE_LENGTH 448
#define ICMP_FRAGMENTATION_NEEDED 4

struct too_big {
	union addr from;
	union addr to;
	__u32 quote_offset; // where the packet that was too big starts
	__u32 mtu;
};

INLINE __sum16 fold(__u32 sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16));
}

INLINE __u32 add_to_sum(__u32 sum, void *bytes, __u32 length)
{
	return bpf_csum_diff(NULL, 0, bytes, length, sum);
}

// keep_quote cuts the frame down to its quote, with room for new headers before it, and sums the quote.
INLINE enum outcome keep_quote(struct __sk_buff *skb, __u32 offset, __u32 room, __u64 flags, __u32 *sum)
{
	__u32 chunk[8];

	TRY(rewritten(bpf_skb_change_tail(skb, offset + QUOTE_LENGTH, 0)));
	for (__u32 done = 0; done < QUOTE_LENGTH; done += sizeof(chunk)) {
		TRY(rewritten(bpf_skb_load_bytes(skb, offset + done, chunk, sizeof(chunk))));
		*sum = add_to_sum(*sum, chunk, sizeof(chunk));
	}
	return rewritten(bpf_skb_adjust_room(skb, ETH_HLEN + room - offset, BPF_ADJ_ROOM_MAC, flags));
}

INLINE enum outcome write_ipv4_error(struct __sk_buff *skb, const struct too_big *error)
{
	struct {
		struct iphdr ip;
		struct icmp_header icmp;
	} headers = {
		.ip = {
			.version = 4,
			.ihl = 5,
			.tot_len = bpf_htons(sizeof(headers) + QUOTE_LENGTH),
			.ttl = OUTER_HOP_LIMIT,
			.protocol = IPPROTO_ICMP,
			.saddr = error->from.words[3],
			.daddr = error->to.words[3],
		},
		.icmp = {.type = ICMP_UNREACHABLE, .code = ICMP_FRAGMENTATION_NEEDED, .rest = bpf_htonl(error->mtu)},
	};
	__u32 sum = 0;

	TRY(keep_quote(skb, error->quote_offset, sizeof(headers), ROOM_DECAP_IPV4, &sum));
	headers.ip.check = fold(add_to_sum(0, &headers.ip, sizeof(headers.ip)));
	headers.icmp.checksum = fold(add_to_sum(sum, &headers.icmp, sizeof(headers.icmp)));
	return rewritten(bpf_skb_store_bytes(skb, ETH_HLEN, &headers, sizeof(headers), BPF_F_RECOMPUTE_CSUM));
}

INLINE enum outcome write_ipv6_error(struct __sk_buff *skb, const struct too_big *error)
{
	const __u16 payload_length = sizeof(struct icmp_header) + QUOTE_LENGTH;
	struct {
		struct ipv6_header ip;
		struct icmp_header icmp;
	} headers = {
		.ip = {
			.class_and_label = class_and_label(0, 0),
			.payload_length = bpf_htons(payload_length),
			.next_header = IPPROTO_ICMPV6,
			.hop_limit = OUTER_HOP_LIMIT,
			.source = error->from,
			.destination = error->to,
		},
		.icmp = {.type = ICMPV6_TOO_BIG, .rest = bpf_htonl(error->mtu)},
	};
	// The pseudo-header (RFC 8200 §8.1) is these two, and the addresses that lie just before the ICMP header.
	__u32 sum = bpf_htons(payload_length) + bpf_htons(IPPROTO_ICMPV6);

	TRY(keep_quote(skb, error->quote_offset, sizeof(headers), 0, &sum));
	headers.icmp.checksum = fold(add_to_sum(sum, &headers.ip.source, 2 * sizeof(union addr) + sizeof(headers.icmp)));
	return rewritten(bpf_skb_store_bytes(skb, ETH_HLEN, &headers, sizeof(headers), BPF_F_RECOMPUTE_CSUM));
}

// write_too_big turns the frame into the ICMP error.
SUBPROGRAM write_too_big(struct __sk_buff *skb, struct too_big *error)
{
	if (!error)
		return DROP_MALFORMED;
	if (addr_is_ipv4(&error->to))
		return write_ipv4_error(skb, error);

	// IPv6 senders go no lower (RFC 8201 §4), so what lies between stays too big. Counting it is all that we can do.
	if (error->mtu < IPV6_MINIMUM_MTU) {
		error->mtu = IPV6_MINIMUM_MTU;
		if (!is_dry_run(skb))
			count_drop(DROP_TOO_BIG);
	}
	return write_ipv6_error(skb, error);
}

// The error comes from the far end, as a Linux tunnel's does: the stack would refuse one from its own address.
INLINE long read_quoted_addresses(struct __sk_buff *skb, bool ipv4, struct too_big *error)
{
	__u32 at = error->quote_offset;

	if (!ipv4)
		return bpf_skb_load_bytes(skb, at + offsetof(struct ipv6_header, source), &error->to, sizeof(error->to)) ||
		       bpf_skb_load_bytes(skb, at + offsetof(struct ipv6_header, destination), &error->from,
					  sizeof(error->from)) ||
		       addr_is_ipv4(&error->to);

	__be32 pair[2];
	long failed = bpf_skb_load_bytes(skb, at + offsetof(struct iphdr, saddr), pair, sizeof(pair));

	error->to = addr_from_ipv4(pair[0]);
	error->from = addr_from_ipv4(pair[1]);
	return failed;
}

// read_too_big finds, in an ICMPv6 message that quotes an outer header of ours, the error that the inner packet's
// sender should get. Any other message is the stack's.
SUBPROGRAM read_too_big(struct __sk_buff *skb, __u32 icmp_offset, struct too_big *error)
{
	const struct node *node = this_node();
	struct {
		struct icmp_header icmp;
		struct ipv6_header ip;
		struct srh srh;
	} message;

	if (!node || !error || bpf_skb_load_bytes(skb, icmp_offset, &message, sizeof(message)) ||
	    message.icmp.type != ICMPV6_TOO_BIG || !addr_equal(&message.ip.source, &node->address))
		return PASS;

	bool has_srh = message.ip.next_header == IPPROTO_ROUTING && message.srh.type == ROUTING_TYPE_SRH;
	__u8 payload = has_srh ? message.srh.next_header : message.ip.next_header;
	__u32 overhead = sizeof(message.ip) + (has_srh ? (message.srh.length + 1) * 8 : 0);
	__u32 mtu = bpf_ntohl(message.icmp.rest);

	if ((payload != IPPROTO_IPIP && payload != IPPROTO_IPV6) || overhead > QUOTE_LENGTH)
		return PASS;
	if (mtu < IPV6_MINIMUM_MTU || mtu > 0xffff) // RFC 8201 §4
		return PASS;

	error->quote_offset = icmp_offset + sizeof(message.icmp) + overhead;
	error->mtu = mtu - overhead;
	return read_quoted_addresses(skb, payload == IPPROTO_IPIP, error) ? PASS : CONTINUE;
}

// tell_headend sends the error to the SR domain's member that steered a packet into our binding SID.
INLINE enum outcome tell_headend(struct __sk_buff *skb, const struct node *node, struct too_big *error,
				 struct decision *decision)
{
	error->from = node->address;
	if (write_too_big(skb, error) != CONTINUE)
		return DROP_TOO_BIG;
	TRY(route_underlay(skb, node, &error->to, 0, NULL, decision));
	return TO_UNDERLAY;
}

// relay_too_big continues once the frame holds an error for a pod of this node, or for the node itself.
INLINE enum outcome relay_too_big(struct __sk_buff *skb, const struct node *node, const struct packet *message,
				  struct decision *decision)
{
	struct too_big error = {};

	TRY(read_too_big(skb, message->payload_offset, &error));
	if (find_local(DEFAULT_NETWORK, &error.to))
		return write_too_big(skb, &error);
	// A binding SID carries only IPv6, from other members of the domain. The rest is about the host's own tunnels.
	if (addr_is_ipv4(&error.to) || addr_equal(&error.to, &node->address))
		return PASS;
	return in_domain(&error.to) ? tell_headend(skb, node, &error, decision) : PASS;
}
