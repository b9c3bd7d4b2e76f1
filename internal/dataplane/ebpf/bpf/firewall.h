// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// NetworkPolicy. The agent merges all that selects a pod into one set of rules for each direction, so a verdict
// takes two lookups however many there are: the peer's address gives a set of ports, and that set has the port or not.
#pragma once

#include "backend.h"

struct peer_key {
	__u32 bits; // of all that follows
	__u32 ipv4; // or ::/0 would hold every IPv4 address
	__u64 rules;
	union addr address;
};

#define ALL_TRAFFIC 0
TABLE(peers, BPF_MAP_TYPE_LPM_TRIE, struct peer_key, __u64, SET_AT_LOAD, BPF_F_NO_PREALLOC);

struct port_key {
	__u32 bits; // of all that follows
	__u32 protocol;
	__u64 set;
	__u8 port[2];
	__u8 unused[6];
};
TABLE(ports, BPF_MAP_TYPE_LPM_TRIE, struct port_key, bool, SET_AT_LOAD, BPF_F_NO_PREALLOC);

// The agent draws a new edition after each change of the rules or the Services, and every flow is then judged again.
TABLE(edition, BPF_MAP_TYPE_ARRAY, __u32, __u64, 1, 0);

INLINE __u64 current_edition(void)
{
	__u32 only = 0;
	const __u64 *entry = bpf_map_lookup_elem(&edition, &only);

	return entry ? *entry : 0;
}

INLINE struct peer_key key_for_peer(__u64 rules, const union addr *peer)
{
	return (struct peer_key){32 + 64 + 128, addr_is_ipv4(peer), rules, *peer};
}

INLINE const __u64 *ports_for(__u64 rules, const union addr *peer)
{
	struct peer_key key = key_for_peer(rules, peer);

	return bpf_map_lookup_elem(&peers, &key);
}

INLINE bool has_port(__u64 set, const struct tuple *tuple)
{
	struct port_key key = {.bits = 32 + 64 + 16, .protocol = tuple->protocol, .set = set};

	*(__be16 *)key.port = tuple->destination_port;
	return bpf_map_lookup_elem(&ports, &key);
}

INLINE bool allows(__u64 rules, const union addr *peer, const struct tuple *tuple)
{
	const __u64 *set = ports_for(rules, peer);

	return set && (*set == ALL_TRAFFIC || has_port(*set, tuple));
}

// judge applies the rules of whichever ends are pods of this node, to a flow that was opened in this direction.
INLINE enum outcome judge(const struct tuple *opening)
{
	const struct local *from = find_holder(opening->network, &opening->source);

	if (from && from->egress && !allows(from->egress, &opening->destination, opening))
		return DROP_EGRESS_DENIED;

	const struct local *to = find_holder(opening->network, &opening->destination);

	return to && to->ingress && !allows(to->ingress, &opening->source, opening) ? DROP_INGRESS_DENIED : CONTINUE;
}

INLINE enum outcome judge_flow(const struct flow *flow, struct tuple *opening)
{
	if (flow->from_node)
		return CONTINUE;
	if (flow->kind == FLOW_BALANCED && addr_equal(&opening->source, &flow->other))
		opening->source = opening->destination; // a hairpin's client
	// We cannot know which backend kube-proxy will choose, so the one that we would stands in. If the real one is a
	// pod, the flow is judged again as it leaves the stack.
	if (flow->kind == FLOW_PROXIED) {
		opening->destination = flow->other;
		opening->destination_port = flow->other_port;
	}
	return judge(opening);
}

// judge_again says whether today's rules would have let a flow open.
SUBPROGRAM judge_again(const struct passage *passage, const struct flow *flow)
{
	if (!passage || !flow)
		return DROP_MALFORMED;

	struct tuple opening = is_reply(flow, &passage->tuple) ? reversed(&passage->tuple) : passage->tuple;

	return judge_flow(passage->opened.kind == FLOW_PROXIED ? &passage->opened : flow, &opening);
}

INLINE enum outcome still_allowed(struct __sk_buff *skb, const struct passage *passage, struct flow *flow)
{
	__u64 edition = current_edition(); // read before the rules, which may be changing

	// The backend that stood in for a proxied flow's may have gone. Only what the client sends brings another.
	if (flow->checked == edition || (flow->kind == FLOW_PROXIED && is_reply(flow, &passage->tuple)))
		return CONTINUE;
	TRY(judge_again(passage, flow));
	if (!is_dry_run(skb))
		flow->checked = edition;
	return CONTINUE;
}

// judge_opening goes by the packet's own header: an ICMP error about no known flow is only an ICMP message.
SUBPROGRAM judge_opening(struct passage *passage)
{
	if (!passage)
		return DROP_MALFORMED;

	struct tuple opening = tuple_of(&passage->packet);

	passage->opened.checked = current_edition();
	return judge_flow(&passage->opened, &opening);
}

#define MOST_PROXIED_BACKENDS 1024

// judge_outsider passes for an index beyond the pool's last backend.
SUBPROGRAM judge_outsider(const struct tuple *sent, __u64 pool, __u64 index)
{
	struct pool_index key = {pool, index};
	const struct backend *backend = bpf_map_lookup_elem(&backends, &key);

	if (!sent || !backend)
		return PASS;

	const struct route *route = find_route(sent->network, &backend->address);

	if (route && (route->kind != ROUTE_LOCAL || !is_the_node(sent->network, &backend->address)))
		return CONTINUE;

	struct tuple opening = *sent;

	opening.destination = backend->address;
	opening.destination_port = backend->port;
	return judge(&opening);
}

// A flow that kube-proxy sends out of the pod network never comes back to be judged, so every such backend must be
// allowed beforehand.
SUBPROGRAM judge_outsiders(const struct passage *passage)
{
	const struct service *service = passage ? find_service(passage) : NULL;

	if (!service)
		return CONTINUE;
	for (__u64 index = 0; index <= MOST_PROXIED_BACKENDS; index++) {
		enum outcome verdict = judge_outsider(&passage->tuple, service->pool, index);

		if (verdict != CONTINUE)
			return verdict == PASS ? CONTINUE : verdict;
	}

	const struct local *sender = find_local(passage->tuple.network, &passage->tuple.source);

	return sender && sender->egress ? DROP_EGRESS_DENIED : CONTINUE;
}
