// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The probe SID. A probe carries its own way back, as a second IPv6 packet, so the far node only takes off the first
// header. Neither end needs its agent to be awake: the time of arrival is read here.
#pragma once

#include "headend.h"
#include "sid.h"

// As in dataplane/probe.go.
#define PROBE_PORT 862
#define PROBE_LENGTH 32

struct answer {
	__u8 payload[PROBE_LENGTH];
	__u64 arrived;
};

// The agent empties it before it sends more probes, so it is never woken for it.
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 256 << 10);
} answers SEC(".maps");

INLINE bool is_probe(struct __sk_buff *skb, const struct packet *packet)
{
	struct transport_start udp;

	return packet->protocol == IPPROTO_UDP && packet->fragment == WHOLE &&
	       ETH_HLEN + packet->length == packet->payload_offset + sizeof(udp) + PROBE_LENGTH &&
	       !READ(skb, packet->payload_offset, &udp) && udp.destination_port == bpf_htons(PROBE_PORT);
}

SUBPROGRAM take_answer(struct __sk_buff *skb, const struct packet *probe)
{
	struct answer answer = {.arrived = bpf_ktime_get_ns()};

	if (!probe || !is_probe(skb, probe) ||
	    bpf_skb_load_bytes(skb, probe->payload_offset + sizeof(struct transport_start), answer.payload, PROBE_LENGTH))
		return DROP_WRONG_PAYLOAD;
	if (!is_dry_run(skb))
		bpf_ringbuf_output(&answers, &answer, sizeof(answer), BPF_RB_NO_WAKEUP);
	return PROBE_ANSWERED;
}

// turn_round takes a frame that holds the way back. It sends nothing but a probe, and only from this node's address.
INLINE enum outcome turn_round(struct __sk_buff *skb, const struct node *node, struct decision *decision)
{
	struct packet probe = {};

	TRY(parse_ipv6(skb, ETH_HLEN, &probe));
	TRY(check_length(skb, &probe));
	if (!is_probe(skb, &probe) || !addr_equal(&probe.source, &node->address))
		return DROP_WRONG_PAYLOAD;
	if (is_ours(node, &probe.destination))
		return receive_again(skb, decision);
	TRY(route_underlay(skb, node, &probe.destination, probe.flow_label, NULL, decision));
	return TO_UNDERLAY;
}
