// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Turning a frame into an ICMP error about a packet that it holds.
#pragma once

#include "deliver.h"

// Enough for the longest outer header and the ports behind it, and within IPv4's 576 bytes (RFC 1812 §4.3.2.3).
#define QUOTE_LENGTH 448
#define ICMP_PORT_UNREACHABLE 3
#define ICMP_FRAGMENTATION_NEEDED 4
#define ICMPV6_UNREACHABLE 1
#define ICMPV6_TIME_EXCEEDED 3
#define ICMPV6_PORT_UNREACHABLE 4
#define ERROR_HOP_LIMIT 64

struct icmp_error {
	union addr from;
	union addr to;
	__u16 quote_offset; // where the packet that it is about starts
	__u16 network;
	// With an MTU the error is Packet Too Big, with expired Time Exceeded, and otherwise Port Unreachable.
	__u16 mtu;
	bool expired;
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

INLINE enum outcome write_ipv4_error(struct __sk_buff *skb, const struct icmp_error *error)
{
	struct {
		struct iphdr ip;
		struct icmp_header icmp;
	} headers = {
		.ip = {
			.version = 4,
			.ihl = 5,
			.tot_len = bpf_htons(sizeof(headers) + QUOTE_LENGTH),
			.ttl = ERROR_HOP_LIMIT,
			.protocol = IPPROTO_ICMP,
			.saddr = error->from.words[3],
			.daddr = error->to.words[3],
		},
		.icmp = {
			.type = error->expired ? ICMP_TIME_EXCEEDED : ICMP_UNREACHABLE,
			.code = error->mtu ? ICMP_FRAGMENTATION_NEEDED : error->expired ? 0 : ICMP_PORT_UNREACHABLE,
			.rest = bpf_htonl(error->mtu),
		},
	};
	__u64 flags = skb->protocol == bpf_htons(ETH_P_IP) ? 0 : ROOM_DECAP_IPV4;
	__u32 sum = 0;

	TRY(keep_quote(skb, error->quote_offset, sizeof(headers), flags, &sum));
	headers.ip.check = fold(add_to_sum(0, &headers.ip, sizeof(headers.ip)));
	headers.icmp.checksum = fold(add_to_sum(sum, &headers.icmp, sizeof(headers.icmp)));
	return rewritten(bpf_skb_store_bytes(skb, ETH_HLEN, &headers, sizeof(headers), BPF_F_RECOMPUTE_CSUM));
}

INLINE enum outcome write_ipv6_error(struct __sk_buff *skb, const struct icmp_error *error)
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
			.hop_limit = ERROR_HOP_LIMIT,
			.source = error->from,
			.destination = error->to,
		},
		.icmp = {
			.type = error->mtu ? ICMPV6_TOO_BIG : error->expired ? ICMPV6_TIME_EXCEEDED : ICMPV6_UNREACHABLE,
			.code = error->mtu || error->expired ? 0 : ICMPV6_PORT_UNREACHABLE,
			.rest = bpf_htonl(error->mtu),
		},
	};
	// The pseudo-header (RFC 8200 §8.1) is these two, and the addresses that lie just before the ICMP header.
	__u32 sum = bpf_htons(payload_length) + bpf_htons(IPPROTO_ICMPV6);

	TRY(keep_quote(skb, error->quote_offset, sizeof(headers), 0, &sum));
	headers.icmp.checksum = fold(add_to_sum(sum, &headers.ip.source, 2 * sizeof(union addr) + sizeof(headers.icmp)));
	return rewritten(bpf_skb_store_bytes(skb, ETH_HLEN, &headers, sizeof(headers), BPF_F_RECOMPUTE_CSUM));
}

SUBPROGRAM write_icmp_error(struct __sk_buff *skb, const struct icmp_error *error)
{
	if (!error)
		return DROP_MALFORMED;
	return addr_is_ipv4(&error->to) ? write_ipv4_error(skb, error) : write_ipv6_error(skb, error);
}
