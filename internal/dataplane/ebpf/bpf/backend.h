// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Services, and choosing their backends. A pool of backends is named for its contents and never changes, so one
// write moves a Service from one to the next.
#pragma once

#include "flow.h"

struct frontend {
	union addr address;
	__u32 network;
	__be16 port;
	__u8 protocol;
	bool from_tunnel; // for clients in a VPN, whose answers must leave by this node
};

struct service {
	__u64 pool;
	__u32 slots;	// in the pool's Maglev table; 1 needs no table, and 0 has no backend
	__u32 affinity; // in ticks, or 0
	bool proxied;	// left to kube-proxy
};
TABLE(services, BPF_MAP_TYPE_HASH, struct frontend, struct service, SET_AT_LOAD, BPF_F_NO_PREALLOC);

struct pool_index {
	__u64 pool;
	__u64 index;
};

// As many as fit, with the kernel's own header, in one of its 2 kB allocations.
#define PAGE_SLOTS 983

struct maglev_page {
	__u16 backends[PAGE_SLOTS];
};
TABLE(maglev, BPF_MAP_TYPE_HASH, struct pool_index, struct maglev_page, SET_AT_LOAD, BPF_F_NO_PREALLOC);

struct backend {
	union addr address;
	__be16 port;
	__u16 unused[3];
};
TABLE(backends, BPF_MAP_TYPE_HASH, struct pool_index, struct backend, SET_AT_LOAD, BPF_F_NO_PREALLOC);

// Every backend that a flow may stay with, and whether it takes new ones too.
struct member {
	__u64 pool;
	struct backend backend;
};
TABLE(members, BPF_MAP_TYPE_HASH, struct member, bool, SET_AT_LOAD, BPF_F_NO_PREALLOC);

// The backend that each client last had, by the client's tuple with no source port.
TABLE(affinities, BPF_MAP_TYPE_LRU_HASH, struct tuple, struct flow, SET_AT_LOAD, 0);

INLINE const struct service *find_service(const struct passage *passage)
{
	const struct tuple *tuple = &passage->tuple;
	struct frontend key = {
		tuple->destination, tuple->network, tuple->destination_port, tuple->protocol, passage->packet.from_tunnel,
	};

	return bpf_map_lookup_elem(&services, &key);
}

INLINE const bool *find_member(const struct service *service, const struct flow *session)
{
	struct member key = {service->pool, {.address = session->other, .port = session->other_port}};

	return bpf_map_lookup_elem(&members, &key);
}

// Eisenbud et al., "Maglev: A Fast and Reliable Software Network Load Balancer", §3.4. internal/maglev fills the table.
INLINE const struct backend *consult_maglev(const struct service *service, const struct tuple *tuple)
{
	struct pool_index key = {service->pool, 0};

	if (service->slots > 1) {
		__u32 slot = (hash_tuple(tuple) >> 32) % service->slots;
		__u64 in_page = slot % PAGE_SLOTS;

		key.index = slot / PAGE_SLOTS;

		const struct maglev_page *page = bpf_map_lookup_elem(&maglev, &key);

		barrier_var(in_page);
		if (!page || in_page >= PAGE_SLOTS)
			return NULL;
		key.index = page->backends[in_page];
	}
	return bpf_map_lookup_elem(&backends, &key);
}

INLINE bool recall_backend(const struct service *service, const struct tuple *client, struct flow *session)
{
	const struct flow *last = bpf_map_lookup_elem(&affinities, client);

	if (!last || idle_time(last) > (__s32)service->affinity)
		return false;

	const bool *takes_new = find_member(service, last);

	session->other = last->other;
	session->other_port = last->other_port;
	return takes_new && *takes_new;
}

// choose_backend gives a new flow its backend, as the session's `other`.
SUBPROGRAM choose_backend(struct __sk_buff *skb, const struct service *service, const struct tuple *tuple,
			  struct flow *session)
{
	if (!service || !tuple || !session)
		return DROP_MALFORMED;
	if (service->slots == 0)
		return DROP_NO_BACKEND;

	struct tuple client = *tuple;

	client.source_port = 0;
	if (!service->affinity || !recall_backend(service, &client, session)) {
		const struct backend *backend = consult_maglev(service, tuple);

		if (!backend)
			return DROP_NOT_CONFIGURED;
		session->other = backend->address;
		session->other_port = backend->port;
	}
	if (service->affinity && !is_dry_run(skb))
		store(&affinities, &client, session, false);
	return CONTINUE;
}
