// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The stateful step: a packet either belongs to a flow that is still allowed, or must be allowed to open one.
#pragma once

#include "firewall.h"
#include "service.h"

INLINE enum outcome open_flow(struct __sk_buff *skb, struct passage *passage, const struct flow *earlier)
{
	struct flow *opened = &passage->opened;

	// conntrack still has these ports, and must see both directions.
	if (earlier && earlier->kind == FLOW_THROUGH_STACK && (opened->kind == FLOW_DIRECT || opened->kind == FLOW_CLAIM))
		opened->kind = FLOW_THROUGH_STACK;
	TRY(judge_opening(passage));
	if (passage->packet.icmp_error)
		return CONTINUE;

	struct tuple key = key_of(&passage->tuple);

	opened->opened_ascending = is_ascending(&passage->tuple);
	opened->joined_late = passage->tuple.protocol == IPPROTO_TCP && !passage->packet.opens;
	note_entry(skb, &key, opened);
	return CONTINUE;
}

INLINE enum outcome go_on(struct __sk_buff *skb, struct passage *passage, struct flow *flow)
{
	struct tuple key = key_of(&passage->tuple);

	if (passage->opened.kind == FLOW_THROUGH_STACK && flow->kind == FLOW_DIRECT && !passage->packet.icmp_error &&
	    !is_dry_run(skb))
		flow->kind = FLOW_THROUGH_STACK;
	passage->opened = *flow;
	follow_entry(skb, &key, flow, &passage->packet, is_reply(flow, &passage->tuple));
	return CONTINUE;
}

// vouches_for says whether an entry can speak for a packet with its tuple.
INLINE bool vouches_for(const struct flow *flow, const struct passage *passage)
{
	if (flow->kind == FLOW_CLAIM)
		return passage->opened.kind == FLOW_CLAIM;
	// Only its own client may open a balanced flow anew, until it is over.
	if (passage->packet.opens)
		return flow->kind == FLOW_BALANCED && passage->opened.kind != FLOW_BALANCED && !is_over(flow);
	// conntrack soon frees the port of the node's own flow, and may masquerade an outsider onto it. In TCP that
	// takes a SYN.
	return !flow->from_node || passage->opened.from_node || passage->tuple.protocol == IPPROTO_TCP ||
	       is_reply(flow, &passage->tuple);
}

// may_turn says whether what may no longer pass as a reply could be allowed in its own right.
INLINE bool may_turn(const struct flow *flow, const struct tuple *tuple)
{
	return is_reply(flow, tuple) && flow->kind != FLOW_BALANCED && (tuple->protocol != IPPROTO_TCP || flow->joined_late);
}

// track takes the packet's entry, if it has one. It leaves a copy of the one that now holds in passage->opened.
SUBPROGRAM track(struct __sk_buff *skb, struct passage *passage, struct flow *flow, __u32 guarded)
{
	if (!passage)
		return DROP_MALFORMED;
	if (!guarded && passage->opened.kind == FLOW_DIRECT && passage->tuple.protocol == IPPROTO_UDP)
		passage->opened.kind = FLOW_CLAIM;

	if (flow && vouches_for(flow, passage)) {
		enum outcome verdict = still_allowed(skb, passage, flow);

		if (verdict == CONTINUE)
			return go_on(skb, passage, flow);
		if (!may_turn(flow, &passage->tuple))
			return verdict;
	}
	return open_flow(skb, passage, flow);
}
