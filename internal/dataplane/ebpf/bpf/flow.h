// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The flow table. A flow has an entry only if it is translated, by us or by the stack, if NetworkPolicy guards
// one of its ends, or if it is on a chain.
#pragma once

#include "tuple.h"

enum __attribute__((packed)) flow_kind {
	FLOW_DIRECT,
	FLOW_THROUGH_STACK, // came out of kube-proxy's NAT or a hostPort, and must return there to be translated back
	FLOW_BALANCED,	    // to a backend, in place of the Service that is `other`
	FLOW_PROXIED,	    // to a Service that is left to kube-proxy, of which `other` is a backend
	FLOW_SESSION,	    // the same flow as a balanced one, as its client sees it; `other` is the backend
	FLOW_CLAIM,	    // UDP that no rule has judged, noted only for its port: it may well be a server's answers
	FLOW_PINNED,	    // on a chain, to a neighbour; `other` is the segment after that, or at a gate the caller's node
};

#define CLOSED_BY_OPENER 1
#define CLOSED_BY_ANSWERER 2
#define CLOSED (CLOSED_BY_OPENER | CLOSED_BY_ANSWERER)

struct flow {
	union addr other;
	__u64 checked; // the edition of the rules that allowed it or, for a session, the pool that had its backend
	__u32 seen;    // in ticks
	__be16 other_port;
	__be16 other_client_port;
	enum flow_kind kind;
	__u8 closed;
	bool opened_ascending;
	bool established; // the entry is in `connections`
	bool from_node;	  // opened by the node itself, which may always reach its pods
	bool joined_late; // TCP whose SYN we never saw, so that either end may be its client
};

// flows has every recent flow. connections has the open TCP ones again, where short flows cannot evict them:
// if such an entry were lost and the server spoke first, the client would reset.
TABLE(flows, BPF_MAP_TYPE_LRU_HASH, struct tuple, struct flow, SET_AT_LOAD, 0);
TABLE(connections, BPF_MAP_TYPE_LRU_HASH, struct tuple, struct flow, SET_AT_LOAD, 0);

// A packet of the pod network, on its way through the node.
struct passage {
	struct packet packet;
	struct tuple tuple;
	struct flow opened; // its entry, should it open a flow
};

// A tick is 2^30 ns, or about a second.
#define TICK_SHIFT 30
#define FLOW_LIFETIME 168 // three minutes, as in conntrack

INLINE __u32 now(void)
{
	return bpf_ktime_get_coarse_ns() >> TICK_SHIFT;
}

// Another CPU may have seen the flow in a later tick than ours.
INLINE __s32 idle_time(const struct flow *flow)
{
	return now() - flow->seen;
}

// find_entry leaves out what has lapsed. TCP says for itself when it is over.
INLINE struct flow *find_entry(const struct tuple *key)
{
	if (key->protocol == IPPROTO_TCP)
		return bpf_map_lookup_elem(&connections, key) ?: bpf_map_lookup_elem(&flows, key);

	struct flow *flow = bpf_map_lookup_elem(&flows, key);

	return flow && idle_time(flow) <= FLOW_LIFETIME ? flow : NULL;
}

INLINE struct flow *find_flow(const struct tuple *tuple)
{
	struct tuple key = key_of(tuple);

	return find_entry(&key);
}

INLINE bool is_reply(const struct flow *flow, const struct tuple *tuple)
{
	return flow->opened_ascending != is_ascending(tuple);
}

INLINE bool is_over(const struct flow *flow)
{
	return flow->closed == CLOSED || (!flow->established && idle_time(flow) > FLOW_LIFETIME);
}

// store writes from a copy: older verifiers let no map read what a subprogram was only given a pointer to.
INLINE long store(void *table, const struct tuple *key, const struct flow *flow, bool established)
{
	struct flow copy = *flow;

	copy.seen = now();
	copy.established = established;
	return bpf_map_update_elem(table, key, &copy, BPF_ANY);
}

// note_entry takes the place of any earlier flow with that key.
INLINE void note_entry(struct __sk_buff *skb, const struct tuple *key, const struct flow *flow)
{
	if (is_dry_run(skb))
		return;
	store(&flows, key, flow, false);
	if (key->protocol == IPPROTO_TCP)
		bpf_map_delete_elem(&connections, key);
}

INLINE void forget_entry(struct __sk_buff *skb, const struct tuple *key)
{
	if (is_dry_run(skb))
		return;
	bpf_map_delete_elem(&flows, key);
	bpf_map_delete_elem(&connections, key);
}

// An entry is written to one table before it leaves the other, so that a packet on another CPU always finds it.
INLINE void follow_tcp(const struct tuple *key, struct flow *flow, __u8 tcp_flags, bool reply)
{
	if (tcp_flags & TCP_RST)
		flow->closed = CLOSED;
	else if (tcp_flags & TCP_FIN)
		flow->closed |= reply ? CLOSED_BY_ANSWERER : CLOSED_BY_OPENER;

	if (flow->established && flow->closed == CLOSED) {
		if (store(&flows, key, flow, false) == 0)
			bpf_map_delete_elem(&connections, key);
	} else if (!flow->established && flow->closed != CLOSED && (tcp_flags & (TCP_SYN | TCP_ACK)) == TCP_ACK) {
		store(&connections, key, flow, true);
	}
}

// follow_entry keeps an entry up to date. It may move it, so the caller must not write to it afterwards.
INLINE void follow_entry(struct __sk_buff *skb, const struct tuple *key, struct flow *flow,
			 const struct packet *packet, bool reply)
{
	if (packet->icmp_error || is_dry_run(skb))
		return;

	__u32 tick = now();

	// The two directions are often on two CPUs, which a needless write would slow.
	if (flow->seen != tick)
		flow->seen = tick;
	if (packet->tcp_flags)
		follow_tcp(key, flow, packet->tcp_flags, reply);
}
