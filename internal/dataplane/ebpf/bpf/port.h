// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The tuple that a balanced flow has between its client and its backend, which no other flow may have.
#pragma once

#include "flow.h"

// The backend must be able to tell a balanced flow from a direct one, so the client's port moves. Linux's ephemeral
// ports, 32768 to 60999, map one to one onto the range below them, where next to no direct flow starts.
#define MOVED_PORTS 28232
#define FIRST_EPHEMERAL_PORT 32768
#define FIRST_MOVED_PORT (FIRST_EPHEMERAL_PORT - MOVED_PORTS)

#define PORT_ATTEMPTS 32
#define PORT_STRIDE 4099 // has no factor in common with MOVED_PORTS

// When no port is free, a UDP flow that has been quiet for so many ticks gives up its own.
#define QUIET 3

INLINE __be16 moved_port(__u32 index)
{
	return bpf_htons(FIRST_MOVED_PORT + index % MOVED_PORTS);
}

// first_choice gives an ephemeral port its own place in the range.
INLINE __be16 first_choice(__be16 port)
{
	return moved_port(bpf_ntohs(port) + 2 * MOVED_PORTS - FIRST_EPHEMERAL_PORT);
}

// claims_port says whether a direct flow needs an entry, to keep balanced ones off its port. A UDP packet to an
// ephemeral port is taken for a server's answer.
INLINE bool claims_port(const struct packet *packet)
{
	if ((__u16)(bpf_ntohs(packet->source_port) - FIRST_MOVED_PORT) >= MOVED_PORTS)
		return false;
	if (packet->protocol == IPPROTO_UDP)
		return bpf_ntohs(packet->destination_port) < FIRST_EPHEMERAL_PORT;
	return packet->protocol == IPPROTO_TCP && packet->opens;
}

// A pod that is its own backend would answer itself without the packet leaving it. It sees the Service as the client.
INLINE struct tuple towards_backend(const struct tuple *sent, const struct flow *session)
{
	bool hairpin = addr_equal(&session->other, &sent->source);

	return (struct tuple){
		hairpin ? sent->destination : sent->source, session->other, session->other_client_port,
		session->other_port, sent->network, sent->protocol, false,
	};
}

INLINE struct tuple towards_client(const struct tuple *answered, const struct flow *flow)
{
	bool hairpin = addr_equal(&flow->other, &answered->destination);

	return (struct tuple){
		flow->other, hairpin ? answered->source : answered->destination, flow->other_port,
		flow->other_client_port, answered->network, answered->protocol, false,
	};
}

INLINE bool is_balanced_from(const struct flow *flow, const union addr *service, __be16 port, __be16 client_port)
{
	return flow->kind == FLOW_BALANCED && addr_equal(&flow->other, service) && flow->other_port == port &&
	       flow->other_client_port == client_port;
}

enum vacancy { TAKEN, YIELDING, VACANT };

INLINE enum vacancy vacancy_of(const struct flow *holder, __u32 protocol)
{
	if (is_over(holder))
		return VACANT;
	return holder->kind == FLOW_BALANCED && protocol == IPPROTO_UDP && idle_time(holder) >= QUIET ? YIELDING : TAKEN;
}

// A direct flow from the client's own port may be there without an entry.
__noinline int vacancy_for(const struct tuple *sent, const struct flow *session)
{
	if (!sent || !session || session->other_client_port == sent->source_port)
		return TAKEN;

	struct tuple tuple = towards_backend(sent, session);
	const struct flow *holder = find_flow(&tuple);

	if (!holder || is_balanced_from(holder, &sent->destination, sent->destination_port, sent->source_port))
		return VACANT;
	return vacancy_of(holder, sent->protocol);
}

// choose_port keeps the session's port if it can.
SUBPROGRAM choose_port(const struct tuple *sent, struct flow *session)
{
	if (!sent || !session)
		return DROP_MALFORMED;

	__u32 index = bpf_ntohs(session->other_client_port) - FIRST_MOVED_PORT;
	__be16 yielding = 0;

	for (int i = 0; i < PORT_ATTEMPTS; i++) {
		enum vacancy vacancy = vacancy_for(sent, session);

		if (vacancy == VACANT)
			return CONTINUE;
		if (vacancy == YIELDING)
			yielding = session->other_client_port;
		index += PORT_STRIDE;
		session->other_client_port = moved_port(index);
	}
	session->other_client_port = yielding;
	return yielding ? CONTINUE : DROP_NO_FREE_PORT;
}
