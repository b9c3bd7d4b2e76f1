// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Answering for a Service that has no backend.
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

// refuse turns the frame into an answer for its sender, whose interface it names. The packet counts as dropped.
SUBPROGRAM refuse(struct __sk_buff *skb, struct passage *passage, struct decision *decision)
{
	if (!passage || !decision || passage->packet.fragment == LATER_FRAGMENT)
		return DROP_NO_BACKEND;

	const struct local *client = find_local(passage->tuple.network, &passage->tuple.source);
	enum outcome written;

	if (passage->packet.protocol == IPPROTO_TCP) {
		written = reset(skb, passage);
	} else {
		struct icmp_error error = {.from = passage->tuple.destination, .to = passage->tuple.source, .quote_offset = ETH_HLEN};

		written = write_icmp_error(skb, &error);
	}
	if (client && written == CONTINUE && address_frame(skb, client->mac) == CONTINUE)
		decision->ifindex = client->ifindex;
	return DROP_NO_BACKEND;
}
