// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Answering a pod: for a Service that has no backend, and as the router of a tenant, which has no stack to do so.
#pragma once

#include "icmp.h"
#include "translate.h"

// A TCP header's second to fourth words.
struct tcp_middle {
	__be32 sequence;
	__be32 acknowledgment;
	__u8 words;
	__u8 flags;
	__be16 window;
};

// reset turns a SYN into its refusal (RFC 9293 §3.10.7.1). An ICMP error would not do: Linux takes one for a mere
// hint while connect() still holds the socket, and tries again a second later.
INLINE enum outcome reset(struct __sk_buff *skb, struct passage *passage)
{
	struct tuple answer = reversed(&passage->tuple);
	__u32 header_at = passage->packet.payload_offset, at = header_at + sizeof(__be32);
	struct tcp_middle old;

	TRY(translate(skb, passage, &answer));
	TRY(rewritten(bpf_skb_load_bytes(skb, at, &old, sizeof(old))));

	struct tcp_middle new = {
		.acknowledgment = bpf_htonl(bpf_ntohl(old.sequence) + 1), .words = old.words, .flags = TCP_RST | TCP_ACK,
	};
	__u32 change = difference(&old, &new, sizeof(new));

	return rewritten(bpf_skb_store_bytes(skb, at, &new, sizeof(new), 0) ||
			 bpf_l4_csum_replace(skb, header_at + TCP_CHECKSUM_OFFSET, 0, change, 0));
}

// send_back names the sender's interface. The packet that is answered still counts as dropped.
INLINE void send_back(struct __sk_buff *skb, const struct local *sender, enum outcome written, struct decision *decision)
{
	if (sender && written == CONTINUE && address_frame(skb, sender->mac) == CONTINUE)
		decision->ifindex = sender->ifindex;
}

SUBPROGRAM refuse(struct __sk_buff *skb, struct passage *passage, struct decision *decision)
{
	if (!passage || !decision || passage->packet.fragment == LATER_FRAGMENT)
		return DROP_NO_BACKEND;

	const struct local *client = find_holder(passage->tuple.network, &passage->tuple.source);
	enum outcome written;

	if (passage->packet.protocol == IPPROTO_TCP) {
		written = reset(skb, passage);
	} else {
		struct icmp_error error = {.from = passage->tuple.destination, .to = passage->tuple.source, .quote_offset = ETH_HLEN};

		written = write_icmp_error(skb, &error);
	}
	send_back(skb, client, written, decision);
	return DROP_NO_BACKEND;
}

// A node has no address on a tenant network. These are for a router that has none (RFC 7600 §4.8, RFC 4291 §2.5.6).
#define DUMMY_IPV4 addr_from_ipv4(bpf_htonl(0xc0000008))
#define DUMMY_IPV6 ((union addr){.words = {bpf_htonl(0xfe800000), 0, 0, bpf_htonl(1)}})

// bounce answers a packet that is out of hops, or else larger than the MTU. No error is about an error or about a later
// fragment (RFC 1812 §4.3.2.7).
SUBPROGRAM bounce(struct __sk_buff *skb, const struct packet *packet, __u32 mtu, struct decision *decision)
{
	if (!packet || !decision)
		return DROP_MALFORMED;

	struct icmp_error error = {.to = packet->source, .quote_offset = ETH_HLEN, .expired = packet->hop_limit <= 1};

	if (error.expired) {
		error.from = packet->ipv4 ? DUMMY_IPV4 : DUMMY_IPV6;
	} else {
		error.from = packet->destination; // which a pod that is a router can pass on
		error.mtu = mtu;
	}
	if (!packet->icmp_error && packet->fragment != LATER_FRAGMENT) {
		const struct local *sender = find_holder(packet->network, &packet->source);

		send_back(skb, sender, write_icmp_error(skb, &error), decision);
	}
	return error.expired ? DROP_HOP_LIMIT : DROP_TOO_BIG;
}
