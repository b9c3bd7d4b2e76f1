// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The flow table. A flow has an entry only if it is translated, by us or by the stack, or if NetworkPolicy guards
// one of its ends.
#pragma once

#include "tuple.h"

enum __attribute__((packed)) flow_kind {
	FLOW_DIRECT,
	FLOW_THROUGH_STACK, // came out of kube-proxy's NAT or a hostPort, and must return there to be translated back
	FLOW_BALANCED,	    // to a backend, in place of the Service that is `other`
	FLOW_PROXIED,	    // to a Service that is left to kube-proxy, of which `other` is a backend
	FLOW_SESSION,	    // the same flow as a balanced one, as its client sees it; `other` is the backend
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

// note_entry takes the place of any earlier flow with that key.
INLINE void note_entry(struct __sk_buff *skb, const struct tuple *key, struct flow *flow)
{
	if (is_dry_run(skb))
		return;
	flow->seen = now();
	bpf_map_update_elem(&flows, key, flow, BPF_ANY);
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
SUBPROGRAM follow_tcp(const struct tuple *key, struct flow *flow, __u32 tcp_flags, __u32 reply)
{
	if (!key || !flow)
		return CONTINUE;
	if (tcp_flags & TCP_RST)
		flow->closed = CLOSED;
	else if (tcp_flags & TCP_FIN)
		flow->closed |= reply ? CLOSED_BY_ANSWERER : CLOSED_BY_OPENER;

	if (flow->established && flow->closed == CLOSED) {
		flow->established = false;
		if (bpf_map_update_elem(&flows, key, flow, BPF_ANY) == 0)
			bpf_map_delete_elem(&connections, key);
	} else if (!flow->established && flow->closed != CLOSED && (tcp_flags & (TCP_SYN | TCP_ACK)) == TCP_ACK) {
		flow->established = true; // for the copy alone: there is no stack to spare for one of our own
		bpf_map_update_elem(&connections, key, flow, BPF_ANY);
		flow->established = false;
	}
	return CONTINUE;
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
	if (packet->tcp_flags && (!flow->established || packet->tcp_flags & (TCP_FIN | TCP_RST)))
		follow_tcp(key, flow, packet->tcp_flags, reply);
}
