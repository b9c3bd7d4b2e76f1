// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Sixlane's data plane: one program for each way that a packet can reach it, all on tcx ingress.
//
//   from_pod     a pod's veth         check the source, route
//   from_stack   sixlane0's peer      note the flow, route
//   from_uplink  the underlay         check the SR domain, serve the segment, deliver

#include "endpoint.h"

// Where a packet of the pod network goes next: one of the two is set.
struct target {
	const struct local *local;
	const struct tunnel *tunnel;
};

INLINE enum outcome find_target(const struct packet *packet, struct target *target)
{
	const struct route *route = find_route(packet->network, &packet->destination);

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

INLINE enum outcome to_target(struct __sk_buff *skb, const struct node *node, const struct packet *packet,
			      const struct target *target, const struct flow_key *flow, struct decision *decision)
{
	if (target->tunnel)
		return to_tunnel(skb, node, packet, target->tunnel, hash_flow(flow), decision);
	return target->local ? to_pod(skb, target->local, decision) : DROP_NO_ROUTE;
}

// skip_stack does the stack's work as a router, and continues, unless the packet needs the stack itself.
INLINE enum outcome skip_stack(struct __sk_buff *skb, const struct node *node, const struct packet *packet,
			       const struct target *target, struct flow_key *flow)
{
	TRY(identify_flow(skb, packet, flow));
	if (is_translated(skb, flow, packet))
		return STACK_TRANSLATED;
	if (packet->hop_limit <= 1)
		return STACK_HOP_LIMIT;
	if (target->tunnel && wire_length(skb, packet) > node->mtu)
		return STACK_TOO_BIG;
	return decrement_hop_limit(skb, packet);
}

INLINE bool is_for_stack(enum outcome outcome)
{
	return outcome >= STACK_OUTSIDE && outcome < FIRST_DROP;
}

INLINE enum outcome check_source(const struct sender *sender, const struct packet *packet)
{
	const union addr *own = packet->ipv4 ? &sender->ipv4 : &sender->ipv6;
	const union addr none = {};

	return addr_equal(&packet->source, own) && !addr_equal(own, &none) ? CONTINUE : DROP_FORGED_SOURCE;
}

INLINE enum outcome route_from_pod(struct __sk_buff *skb, struct decision *decision)
{
	__u32 ifindex = skb->ifindex;
	const struct sender *sender = bpf_map_lookup_elem(&senders, &ifindex);
	const struct node *node = this_node();

	if (!node)
		return DROP_NOT_CONFIGURED;
	if (!sender)
		return DROP_UNKNOWN_SENDER;

	struct packet packet = {.network = sender->network};
	struct target target = {};
	struct flow_key flow = {};

	TRY(parse(skb, &packet));
	if (skb->pkt_type != PACKET_HOST || !is_routable(&packet.destination))
		return DROP_NOT_UNICAST;
	TRY(check_source(sender, &packet));
	if (sender->shaped)
		return PASS;

	enum outcome outcome = find_target(&packet, &target) ?: skip_stack(skb, node, &packet, &target, &flow);

	if (is_for_stack(outcome))
		return to_stack(skb, node, &packet, outcome, decision);
	return outcome ?: to_target(skb, node, &packet, &target, &flow, decision);
}

// Only a reply to a pod would skip the stack. One to this node, or to the world outside, goes there anyway.
INLINE bool reply_would_skip_stack(const struct packet *packet)
{
	const struct route *route = find_route(packet->network, &packet->source);

	if (!route || route->kind != ROUTE_LOCAL)
		return route && route->kind == ROUTE_TUNNEL;

	const struct local *local = find_local(packet->network, &packet->source);

	return local && !local->is_node;
}

// The stack has already seen to the hop limit and the MTU.
INLINE enum outcome route_from_stack(struct __sk_buff *skb, struct decision *decision)
{
	const struct node *node = this_node();
	struct packet packet = {.network = DEFAULT_NETWORK};
	struct target target = {};
	struct flow_key flow = {};

	if (!node)
		return DROP_NOT_CONFIGURED;
	TRY(parse(skb, &packet));
	// The stack reports its multicast groups on every link. No one hears them here, and that is no loss to count.
	if (!is_routable(&packet.destination))
		return skb->pkt_type == PACKET_MULTICAST ? PASS : DROP_NOT_UNICAST;

	enum outcome outcome = find_target(&packet, &target);

	if (outcome != CONTINUE)
		return is_for_stack(outcome) ? DROP_NO_ROUTE : outcome;
	TRY(identify_flow(skb, &packet, &flow));
	if (reply_would_skip_stack(&packet))
		note_translated(skb, &flow, &packet);
	return to_target(skb, node, &packet, &target, &flow, decision);
}

// deliver takes a packet that has left its tunnel. It goes to an address of this node or nowhere.
SUBPROGRAM deliver(struct __sk_buff *skb, __u32 network, __u32 outer_ecn, struct decision *decision)
{
	const struct node *node = this_node();
	struct packet packet = {.network = network};
	struct flow_key flow = {};

	if (!node || !decision)
		return DROP_NOT_CONFIGURED;
	TRY(parse(skb, &packet));
	TRY(copy_congestion(skb, &packet, outer_ecn));

	struct target target = {.local = find_local(network, &packet.destination)};

	if (!target.local)
		return DROP_NO_SUCH_POD;

	enum outcome outcome = target.local->is_node ? STACK_NODE : skip_stack(skb, node, &packet, &target, &flow);

	if (is_for_stack(outcome))
		return to_stack(skb, node, &packet, outcome, decision);
	return outcome ?: to_pod(skb, target.local, decision);
}

SEC("tc") int from_pod(struct __sk_buff *skb)
{
	struct decision decision = {};

	decision.outcome = route_from_pod(skb, &decision);
	return finish(skb, &decision);
}

SEC("tc") int from_stack(struct __sk_buff *skb)
{
	struct decision decision = {};

	decision.outcome = route_from_stack(skb, &decision);
	return finish(skb, &decision);
}

SEC("tc") int from_uplink(struct __sk_buff *skb)
{
	struct arrival arrival = {DEFAULT_NETWORK, NOT_ECT};
	struct decision decision = {};

	decision.outcome = unwrap(skb, &arrival, &decision) ?: deliver(skb, arrival.network, arrival.ecn, &decision);
	return finish(skb, &decision);
}

// The kernel offers bpf_fib_lookup only to programs that can be had under the GPL.
char LICENSE[] SEC("license") = "GPL and additional rights";
