// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Balancing what pods send to Services. Such a flow has two entries: its session, found by what the client sends,
// and the flow proper, between the client and the backend.
#pragma once

#include "backend.h"
#include "port.h"
#include "translate.h"

INLINE struct tuple session_key(const struct tuple *sent)
{
	struct tuple key = *sent;

	key.is_session = true;
	return key;
}

// resume_session finds where a flow has gone so far. Its kind stays FLOW_DIRECT if there is no such place, or if it
// is UDP and the backend has left the Service.
SUBPROGRAM resume_session(struct __sk_buff *skb, const struct passage *passage, struct flow *session)
{
	if (!passage || !session)
		return DROP_MALFORMED;

	struct tuple key = session_key(&passage->tuple);
	struct flow *entry = find_entry(&key);

	if (!entry)
		return CONTINUE;
	if (passage->packet.protocol == IPPROTO_UDP && entry->checked) {
		const struct service *service = find_service(passage);

		if (!service || (service->pool != entry->checked && !find_member(service, entry)))
			return CONTINUE;
		if (service->pool != entry->checked && !is_dry_run(skb))
			entry->checked = service->pool;
	}
	*session = *entry;
	follow_entry(skb, &key, entry, &passage->packet, false);
	return CONTINUE;
}

SUBPROGRAM note_session(struct __sk_buff *skb, const struct tuple *sent, const struct flow *session)
{
	if (!sent || !session)
		return DROP_MALFORMED;

	struct tuple key = session_key(sent);

	note_entry(skb, &key, session);
	return CONTINUE;
}

// open_session leaves the session's kind FLOW_DIRECT for a packet that is not ours to translate.
INLINE enum outcome open_session(struct __sk_buff *skb, struct passage *passage, bool port_taken, struct flow *session)
{
	const struct tuple *sent = &passage->tuple;
	const struct service *service = find_service(passage);

	if (service) {
		// A connection that we never saw open is older than our entry for its Service, and conntrack knows it.
		if (service->proxied || (sent->protocol == IPPROTO_TCP && !passage->packet.opens)) {
			if (choose_backend(skb, service, sent, &passage->opened) == CONTINUE)
				passage->opened.kind = FLOW_PROXIED;
			return CONTINUE;
		}
		TRY(choose_backend(skb, service, sent, session));
		session->checked = service->pool;
	} else if (port_taken) {
		session->other = sent->destination;
		session->other_port = sent->destination_port;
	} else {
		return CONTINUE;
	}
	session->kind = FLOW_SESSION;
	session->other_client_port = first_choice(sent->source_port);
	return CONTINUE;
}

SUBPROGRAM send_to_backend(struct __sk_buff *skb, struct passage *passage, const struct flow *session)
{
	if (!passage || !session)
		return DROP_MALFORMED;

	const struct tuple *sent = &passage->tuple;
	struct tuple tuple = towards_backend(sent, session);

	passage->opened.kind = FLOW_BALANCED;
	passage->opened.other = sent->destination;
	passage->opened.other_port = sent->destination_port;
	passage->opened.other_client_port = sent->source_port;
	return translate(skb, passage, &tuple);
}

INLINE void show_backend(struct __sk_buff *skb, const struct flow *session)
{
	struct finding *finding = finding_of(skb);

	if (finding) {
		finding->backend = session->other;
		finding->backend_port = session->other_port;
	}
}

// balance sends a Service's packet to its backend, and says so in the kind of passage->opened. With port_taken, a
// direct flow has the very tuple of a balanced one, and moves to another port in the same way.
SUBPROGRAM balance(struct __sk_buff *skb, struct passage *passage, __u32 port_taken)
{
	struct flow session = {};

	if (!passage)
		return DROP_MALFORMED;
	if (!passage->packet.opens)
		TRY(resume_session(skb, passage, &session));

	bool resumed = session.kind == FLOW_SESSION;

	if (!resumed && !passage->packet.icmp_error)
		TRY(open_session(skb, passage, port_taken, &session));
	show_backend(skb, session.kind == FLOW_SESSION ? &session : &passage->opened);
	if (session.kind != FLOW_SESSION)
		return CONTINUE;
	if (!resumed || (passage->packet.protocol == IPPROTO_UDP && idle_time(&session) >= QUIET)) {
		TRY(choose_port(&passage->tuple, &session));
		TRY(note_session(skb, &passage->tuple, &session));
	}
	return send_to_backend(skb, passage, &session);
}

// disown ends a session whose flow has lost its entry, and its port to another. Its next packet starts afresh.
SUBPROGRAM disown(struct __sk_buff *skb, const struct passage *passage)
{
	if (!passage)
		return DROP_MALFORMED;

	struct tuple answered = reversed(&passage->tuple), received = towards_client(&answered, &passage->opened);
	struct tuple key = reversed(&received);

	key.is_session = true;
	forget_entry(skb, &key);
	return DROP_NO_FREE_PORT;
}

// The session sees only what the client sends, and must learn that the backend has closed.
SUBPROGRAM close_session(struct __sk_buff *skb, const struct passage *passage)
{
	if (!passage)
		return DROP_MALFORMED;

	struct tuple key = reversed(&passage->tuple);

	key.is_session = true;

	struct flow *session = find_entry(&key);

	if (session)
		follow_entry(skb, &key, session, &passage->packet, true);
	return CONTINUE;
}

// restore makes a backend's answer the Service's.
SUBPROGRAM restore(struct __sk_buff *skb, struct passage *passage)
{
	if (!passage)
		return DROP_MALFORMED;

	struct tuple tuple = towards_client(&passage->tuple, &passage->opened);

	TRY(translate(skb, passage, &tuple));
	return passage->packet.tcp_flags & (TCP_FIN | TCP_RST) ? close_session(skb, passage) : CONTINUE;
}
