// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Routing in the pod network: to a pod, into a tunnel, or to the node's stack.
#pragma once

#include "flow.h"
#include "headend.h"

// Where a packet of the pod network goes next: one of the two is set.
struct target {
	const struct local *local;
	const struct tunnel *tunnel;
};

INLINE enum outcome find_target(const struct packet *packet, struct target *target)
{
	const struct route *route = find_route(packet->network, &packet->destination);

	*target = (struct target){};
	if (!route)
		return STACK_OUTSIDE;

	switch (route->kind) {
	case ROUTE_TUNNEL:
		target->tunnel = &route->tunnel;
		return CONTINUE;
	case ROUTE_LOCAL:
		target->local = find_local(packet->network, &packet->destination);
		if (!target->local)
			return DROP_NO_SUCH_POD;
		return target->local->is_node ? STACK_NODE : CONTINUE;
	case ROUTE_FORBIDDEN:
		return DROP_POD_ENTERS_DOMAIN;
	default:
		return DROP_NO_ROUTE;
	}
}

INLINE bool is_guarded(const struct local *local)
{
	return local && (local->ingress || local->egress);
}

INLINE bool is_for_stack(enum outcome outcome)
{
	return outcome >= STACK_OUTSIDE && outcome < FIRST_DROP;
}

SUBPROGRAM through_tunnel(struct __sk_buff *skb, const struct passage *passage, const struct tunnel *tunnel,
			  struct decision *decision)
{
	const struct node *node = this_node();

	if (!node || !passage || !tunnel || !decision)
		return DROP_NOT_CONFIGURED;

	const struct policy *policy = find_policy(tunnel, passage->packet.color);

	// A Lane whose colour another has taken has none.
	if (passage->packet.insists && (!policy || passage->packet.color == NO_COLOR))
		return DROP_LANE_HAS_NO_PATH;
	if (!policy && passage->packet.color != NO_COLOR)
		policy = find_policy(tunnel, NO_COLOR);

	struct tuple key = key_of(&passage->tuple);

	return to_tunnel(skb, node, &passage->packet, tunnel, policy, hash_tuple(&key), decision);
}

INLINE enum outcome to_target(struct __sk_buff *skb, const struct passage *passage, const struct target *target,
			      struct decision *decision)
{
	if (target->tunnel)
		return through_tunnel(skb, passage, target->tunnel, decision);
	return target->local ? to_pod(skb, target->local, decision) : DROP_NO_ROUTE;
}

// skip_stack does the stack's work as a router, and continues, unless the packet needs the stack itself.
INLINE enum outcome skip_stack(struct __sk_buff *skb, const struct node *node, const struct passage *passage,
			       const struct target *target)
{
	if (passage->opened.kind == FLOW_THROUGH_STACK)
		return STACK_TRANSLATED;
	if (passage->packet.hop_limit <= 1)
		return STACK_HOP_LIMIT;
	if (target->tunnel && wire_length(skb, &passage->packet) > node->mtu)
		return STACK_TOO_BIG;
	return decrement_hop_limit(skb, &passage->packet);
}

// forward takes what find_target said.
INLINE enum outcome forward(struct __sk_buff *skb, const struct node *node, const struct passage *passage,
			    enum outcome routed, const struct target *target, struct decision *decision)
{
	enum outcome outcome = routed ?: skip_stack(skb, node, passage, target);

	if (is_for_stack(outcome))
		return to_stack(skb, node, &passage->packet, outcome, decision);
	return outcome ?: to_target(skb, passage, target, decision);
}
