// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Flows: which one a packet belongs to, and whether the node's stack has translated it.
//
// A flow that came out of the stack (kube-proxy's NAT, a hostPort) must return through it to be translated back.
// Every other flow skips the stack and has no entry.
#pragma once

#include "packet.h"

// Both directions of a flow have the same key. With an entry for the replies alone, a later direct connection on
// the same ports would go one way through the stack, whose conntrack would then drop it.
struct flow_key {
	union addr low;
	union addr high;
	__be16 low_port;
	__be16 high_port;
	__u32 network;
	__u64 protocol;
};

struct flow {
	__u32 seen; // in seconds since boot, roughly
	bool closing;
};

// flows has every recent flow. connections has the open TCP ones again, where short flows cannot evict them:
// if such an entry were lost and the server spoke first, the client would reset.
TABLE(flows, BPF_MAP_TYPE_LRU_HASH, struct flow_key, struct flow, SET_AT_LOAD, 0);
TABLE(connections, BPF_MAP_TYPE_LRU_HASH, struct flow_key, struct flow, SET_AT_LOAD, 0);

struct fragment_key {
	union addr source;
	union addr destination;
	__u32 network;
	__be32 id;
};

// The flow of each datagram whose first fragment has passed.
TABLE(fragments, BPF_MAP_TYPE_LRU_HASH, struct fragment_key, struct flow_key, 4096, 0);

INLINE bool source_is_low(const struct packet *packet)
{
	if (packet->source.halves[1] != packet->destination.halves[1])
		return packet->source.halves[1] < packet->destination.halves[1];
	if (packet->source.halves[0] != packet->destination.halves[0])
		return packet->source.halves[0] < packet->destination.halves[0];
	return packet->source_port < packet->destination_port;
}

INLINE void key_of(const struct packet *packet, struct flow_key *key)
{
	key->network = packet->network;
	key->protocol = packet->protocol;
	if (source_is_low(packet)) {
		key->low = packet->source;
		key->low_port = packet->source_port;
		key->high = packet->destination;
		key->high_port = packet->destination_port;
	} else {
		key->low = packet->destination;
		key->low_port = packet->destination_port;
		key->high = packet->source;
		key->high_port = packet->source_port;
	}
}

// An ICMP error belongs to the flow that it quotes. One whose quote cannot be read keeps the key that it has.
SUBPROGRAM key_of_quoted(struct __sk_buff *skb, const struct packet *error, struct flow_key *key)
{
	if (!error || !key)
		return DROP_MALFORMED;

	struct packet quoted = {.network = error->network};

	if (parse_ip(skb, error->payload_offset + sizeof(struct icmp_header), error->ipv4, &quoted) == CONTINUE &&
	    parse_transport(skb, &quoted, true) == CONTINUE)
		key_of(&quoted, key);
	return CONTINUE;
}

INLINE enum outcome identify_flow(struct __sk_buff *skb, const struct packet *packet, struct flow_key *key)
{
	key_of(packet, key);
	if (packet->icmp_error)
		TRY(key_of_quoted(skb, packet, key));
	if (packet->fragment == WHOLE)
		return CONTINUE;

	struct fragment_key datagram = {packet->source, packet->destination, packet->network, packet->fragment_id};

	if (packet->fragment == FIRST_FRAGMENT) {
		if (!is_dry_run(skb))
			bpf_map_update_elem(&fragments, &datagram, key, BPF_ANY);
		return CONTINUE;
	}

	const struct flow_key *known = bpf_map_lookup_elem(&fragments, &datagram);

	if (!known)
		return DROP_ORPHAN_FRAGMENT;
	*key = *known;
	return CONTINUE;
}

INLINE __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL; // 2^64 over the golden ratio
	return hash ^ hash >> 32;
}

// The kernel's own hash will not do: TCP changes it after a timeout, and fragments do not share it.
INLINE __u64 hash_flow(const struct flow_key *key)
{
	__u64 hash = mix(key->protocol, key->low.halves[0]);

	hash = mix(hash, key->low.halves[1]);
	hash = mix(hash, key->high.halves[0]);
	hash = mix(hash, key->high.halves[1]);
	hash = mix(hash, (__u64)key->network << 32 | (__u32)key->low_port << 16 | key->high_port);
	return mix(hash, 0);
}

#define TCP_FIN 0x01
#define TCP_SYN 0x02
#define TCP_RST 0x04
#define TCP_ACK 0x10

INLINE struct flow flow_now(const struct packet *packet)
{
	return (struct flow){
		.seen = bpf_ktime_get_coarse_ns() >> 30,
		.closing = packet->tcp_flags & (TCP_FIN | TCP_RST),
	};
}

// An entry is written to one table before it leaves the other, so that a packet on another CPU always finds it.
INLINE void follow_connection(const struct flow_key *key, struct flow *connection, const struct packet *packet)
{
	struct flow now = flow_now(packet);

	connection->seen = now.seen;
	if (now.closing && bpf_map_update_elem(&flows, key, &now, BPF_ANY) == 0)
		bpf_map_delete_elem(&connections, key);
}

INLINE void follow_flow(const struct flow_key *key, struct flow *flow, const struct packet *packet)
{
	struct flow now = flow_now(packet);

	flow->seen = now.seen;
	if (now.closing || packet->tcp_flags & TCP_SYN)
		flow->closing = now.closing;
	else if (packet->tcp_flags & TCP_ACK && !flow->closing)
		bpf_map_update_elem(&connections, key, &now, BPF_ANY);
}

// is_translated says whether a flow came out of the stack, and keeps its entry up to date.
INLINE bool is_translated(struct __sk_buff *skb, const struct flow_key *key, const struct packet *packet)
{
	struct flow *entry = key->protocol == IPPROTO_TCP ? bpf_map_lookup_elem(&connections, key) : NULL;

	if (entry) {
		if (!is_dry_run(skb))
			follow_connection(key, entry, packet);
		return true;
	}
	entry = bpf_map_lookup_elem(&flows, key);
	if (entry && !is_dry_run(skb))
		follow_flow(key, entry, packet);
	return entry;
}

INLINE void note_translated(struct __sk_buff *skb, const struct flow_key *key, const struct packet *packet)
{
	if (packet->icmp_error || is_dry_run(skb) || is_translated(skb, key, packet))
		return;

	struct flow now = flow_now(packet);

	bpf_map_update_elem(&flows, key, &now, BPF_ANY);
}
