// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The stateful step: a packet either belongs to a flow that is still allowed, or must be allowed to open one.
#pragma once

#include "firewall.h"
#include "service.h"

INLINE enum outcome open_flow(struct __sk_buff *skb, struct passage *passage, const struct flow *earlier)
{
	struct flow *opened = &passage->opened;

	// conntrack still has these ports, and must see both directions.
	if (earlier && earlier->kind == FLOW_THROUGH_STACK && opened->kind == FLOW_DIRECT)
		opened->kind = FLOW_THROUGH_STACK;
	TRY(judge_opening(passage));
	if (passage->packet.icmp_error)
		return CONTINUE;

	struct tuple key = key_of(&passage->tuple);

	opened->opened_ascending = is_ascending(&passage->tuple);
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

// track takes the packet's entry, if it has one. It leaves a copy of the one that now holds in passage->opened.
SUBPROGRAM track(struct __sk_buff *skb, struct passage *passage, struct flow *flow)
{
	if (!passage)
		return DROP_MALFORMED;
	if (!flow)
		return open_flow(skb, passage, NULL);

	// Only its own client may open a balanced flow anew, until it is over.
	bool kept = flow->kind == FLOW_BALANCED && passage->opened.kind != FLOW_BALANCED && !is_over(flow);

	if (!passage->packet.opens || kept) {
		enum outcome verdict = still_allowed(skb, passage, flow);

		if (verdict == CONTINUE)
			return go_on(skb, passage, flow);
		// A datagram that may no longer pass as a reply may still be allowed in its own right.
		if (flow->kind == FLOW_BALANCED || passage->tuple.protocol == IPPROTO_TCP || !is_reply(flow, &passage->tuple))
			return verdict;
	}
	return open_flow(skb, passage, flow);
}
