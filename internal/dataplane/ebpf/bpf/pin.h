// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Which neighbour a proxy sends a flow to. The one that sends first chooses, as a static proxy does, and the one that
// receives notes where the flow came from, as a dynamic proxy does. Both pin it, so its answers retrace its way even
// through a function that translates addresses, and it stays while other replicas come and go.
#pragma once

#include "flow.h"
#include "transit.h"

// A proxy's SID has 96 bits at most, which fit where a flow of another kind has its edition and its ports.
INLINE union addr pinned_to(const struct flow *pin)
{
	return (union addr){.halves = {pin->checked, (__u32)pin->other_client_port << 16 | pin->other_port}};
}

INLINE void note_pin(struct __sk_buff *skb, const struct tuple *key, const union addr *sid, const union addr *other)
{
	struct flow pin = {
		.kind = FLOW_PINNED, .other = *other,
		.checked = sid->halves[0], .other_port = sid->halves[1], .other_client_port = sid->halves[1] >> 16,
	};

	note_entry(skb, key, &pin);
}

INLINE struct tuple key_at(const struct proxy *proxy, const struct tuple *flow)
{
	struct tuple key = *flow;

	key.network = FIRST_PROXY_NETWORK + proxy->number;
	return key;
}

// find_pin leaves out that of an earlier connection on the same ports.
INLINE struct flow *find_pin(const struct tuple *key, const struct packet *packet)
{
	struct flow *pin = find_entry(key);

	return pin && pin->closed && packet->opens ? NULL : pin;
}

INLINE void keep_pinned(struct __sk_buff *skb, const struct tuple *key, const struct transit *transit, const union addr *other)
{
	struct flow *pin = find_pin(key, &transit->packet);

	if (pin) {
		union addr sid = pinned_to(pin);

		if (addr_equal(&sid, &transit->peer.tunnel.sid) && addr_equal(&pin->other, other))
			return follow_entry(skb, key, pin, &transit->packet, transit->ascending);
	}
	note_pin(skb, key, &transit->peer.tunnel.sid, other);
}

// An open proxy has no neighbours to ask who has a MAC, so it learns that as a switch does. Broadcasts go to whoever
// called last.
INLINE struct tuple station_at(const struct proxy *proxy, const __u8 *mac)
{
	struct tuple station = {.source = mac[0] & 1 ? (union addr){} : addr_from_mac(mac)};

	return key_at(proxy, &station);
}

SUBPROGRAM note_station(struct __sk_buff *skb, const struct transit *transit, const struct proxy *proxy)
{
	const __u8 everyone[ETH_ALEN] = {0xff};
	struct ethhdr header = {};

	if (!transit || !proxy || READ(skb, 0, &header))
		return DROP_MALFORMED;

	struct tuple key = station_at(proxy, header.h_source);

	keep_pinned(skb, &key, transit, &transit->peer.tunnel.endpoint);
	key = station_at(proxy, everyone);
	keep_pinned(skb, &key, transit, &transit->peer.tunnel.endpoint);
	return CONTINUE;
}

// note_arrival pins a flow to its origin. If it has brought a further segment, what the function passes on goes there.
SUBPROGRAM note_arrival(struct __sk_buff *skb, const struct transit *transit, const struct proxy *proxy)
{
	const union addr none = {};

	if (!transit || !proxy)
		return DROP_MALFORMED;
	if (proxy->is_static || (transit->is_group && !transit->asks) || transit->packet.icmp_error)
		return CONTINUE;

	struct tuple key = key_at(proxy, &transit->flow);

	if (!transit->is_known && !is_blank(&transit->peer.tunnel.sid))
		keep_pinned(skb, &key, transit, proxy->is_open ? &transit->peer.tunnel.endpoint : &none);

	const struct proxy *partner = is_blank(&transit->onward) ? NULL : find_proxy(proxy->partner);

	if (!partner || partner->is_open)
		return CONTINUE;
	key = key_at(partner, &transit->flow);
	if (!find_pin(&key, &transit->packet))
		note_pin(skb, &key, &transit->onward, &none);
	return CONTINUE;
}

// answer_caller is an open proxy's choice: back by the caller's node to the caller's proxy.
SUBPROGRAM answer_caller(struct __sk_buff *skb, struct transit *transit, const struct proxy *proxy)
{
	if (!transit || !proxy)
		return DROP_MALFORMED;

	struct tuple key = key_at(proxy, &transit->flow);
	struct flow *pin = find_pin(&key, &transit->packet);
	struct ethhdr header = {};

	if (!pin && proxy->ethernet && !READ(skb, 0, &header)) {
		key = station_at(proxy, header.h_dest);
		pin = find_entry(&key);
	}
	if (!pin)
		return DROP_NO_NEIGHBOR;
	transit->peer = (struct neighbor){.tunnel = {.endpoint = pin->other, .sid = pinned_to(pin)}};
	follow_entry(skb, &key, pin, &transit->packet, transit->ascending);
	return CONTINUE;
}

// best_taker is rendezvous hashing (Thaler and Ravishankar, 1998): every node gives a flow the same replica, in either
// direction, and a replica that comes or goes moves no other's flows.
SUBPROGRAM best_taker(const struct reach *reach, __u64 flow_hash)
{
	__u64 best = 0;

	for (__u32 i = 0; reach && i < MAX_REPLICAS && i < reach->takers; i++) {
		__u64 bid = (mix(mix(flow_hash, reach->seeds[i]), 0) & ~(__u64)(MAX_REPLICAS - 1)) | i;

		best = bid > best ? bid : best;
	}
	return best % MAX_REPLICAS;
}

INLINE enum outcome take(struct transit *transit, const struct neighbor *neighbor)
{
	if (!neighbor)
		return DROP_NO_NEIGHBOR;
	transit->peer = *neighbor;
	return CONTINUE;
}

// choose_anew gives a flow a replica. A frame for anyone goes to one of those, and to all that hear broadcasts: each copy
// sends the next round to this hook, with its place as its mark.
SUBPROGRAM choose_anew(struct __sk_buff *skb, struct transit *transit, const struct proxy *proxy)
{
	if (!transit || !proxy)
		return DROP_MALFORMED;

	struct neighbor_key hearer = {.reach = proxy->reach, .naming = BY_PLACE, .place = transit->copy};
	const struct reach *reach = bpf_map_lookup_elem(&reaches, &hearer.reach);

	if (!reach)
		return DROP_NO_NEIGHBOR;
	if (hearer.place + 1 < reach->hearers + !!reach->takers && !is_dry_run(skb)) {
		skb->mark = hearer.place + 1;
		bpf_clone_redirect(skb, skb->ifindex, BPF_F_INGRESS);
		skb->mark = 0;
	}
	if (hearer.place < reach->hearers)
		return take(transit, bpf_map_lookup_elem(&neighbors, &hearer));
	if (!reach->takers)
		return DROP_NO_NEIGHBOR;

	__u64 best = best_taker(reach, hash_tuple(&transit->flow));

	barrier_var(best);
	return take(transit, find_neighbor(proxy, BY_SID, &reach->sids[best % MAX_REPLICAS]));
}

INLINE const struct neighbor *find_owner(struct __sk_buff *skb, const struct transit *transit, const struct proxy *proxy)
{
	if (!proxy->ethernet)
		return find_neighbor(proxy, BY_ADDRESS, &transit->packet.destination);

	const struct ethhdr *header = in_place(skb, 0, sizeof(*header));
	union addr mac = header ? addr_from_mac(header->h_dest) : (union addr){};

	return find_neighbor(proxy, BY_MAC, &mac);
}

// follow_pin sends a flow where it went before.
INLINE enum outcome follow_pin(struct __sk_buff *skb, struct transit *transit, const struct tuple *key, struct flow *pin,
			       const struct neighbor *neighbor)
{
	// A neighbour on this node need hear of a flow only once a tick, and when it opens or closes.
	transit->is_known = !(transit->packet.tcp_flags & (TCP_SYN | TCP_FIN | TCP_RST)) && pin->seen == now();
	transit->onward = pin->other;
	if (!transit->is_known || (transit->packet.tcp_flags && !pin->established))
		follow_entry(skb, key, pin, &transit->packet, transit->ascending);
	return take(transit, neighbor);
}

// choose sets the transit's next proxy, and the segment that is to follow it, if any.
SUBPROGRAM choose(struct __sk_buff *skb, struct transit *transit, const struct proxy *proxy)
{
	if (!transit || !proxy)
		return DROP_MALFORMED;
	if (transit->is_group || transit->copy)
		return choose_anew(skb, transit, proxy);

	const struct neighbor *neighbor = proxy->has_owners ? find_owner(skb, transit, proxy) : NULL;

	if (neighbor)
		return take(transit, neighbor);
	// With no pin there is no segment for where a flow used to go, which would make VPP drop the packet.
	if (proxy->is_static)
		return choose_anew(skb, transit, proxy);

	struct tuple key = key_at(proxy, &transit->flow);
	struct flow *pin = find_pin(&key, &transit->packet);

	if (pin) {
		union addr sid = pinned_to(pin);

		neighbor = find_neighbor(proxy, BY_SID, &sid);
		if (neighbor && neighbor->keeps)
			return follow_pin(skb, transit, &key, pin, neighbor);
		// One that is no neighbour any more may be just beyond a hop that has been inserted. It is named
		// as the next segment until that hop has answered.
		transit->onward = neighbor || !is_blank(&pin->other) ? pin->other : sid;
	}
	TRY(choose_anew(skb, transit, proxy));
	// A frame that was flooded may well be for another of those that heard it.
	if (!transit->packet.icmp_error && !transit->peer.hears)
		note_pin(skb, &key, &transit->peer.tunnel.sid, &transit->onward);
	return CONTINUE;
}
