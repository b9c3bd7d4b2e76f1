// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// A chain's payload on its way through the node, and the flow that it belongs to.
#pragma once

#include "ethernet.h"
#include "proxy.h"
#include "tuple.h"

struct transit {
	struct packet packet; // blank for a frame that holds no unicast IP
	struct tuple flow;    // the same in both directions, and on no network
	struct neighbor peer; // the proxy that it has come from, if that is known, until the next has been chosen
	union addr onward;    // where the flow went before the next proxy's function was put in its way
	__u32 copy; // its place among those of a flooded frame
	bool ascending;
	bool is_group; // a broadcast or a multicast
	bool asks;     // who has an address
	bool is_known; // the next proxy has no need to note it
};

INLINE union addr addr_from_mac(const __u8 *mac)
{
	union addr address = {};

	__builtin_memcpy(address.bytes, mac, ETH_ALEN);
	return address;
}

SUBPROGRAM describe_ip(struct __sk_buff *skb, struct packet *packet, __u32 offset, __u32 ipv4)
{
	if (!packet)
		return DROP_MALFORMED;
	TRY(parse_ip(skb, offset, ipv4, packet));
	return parse_transport(skb, packet, false);
}

INLINE bool is_ip(__be16 type)
{
	return type == bpf_htons(ETH_P_IP) || type == bpf_htons(ETH_P_IPV6);
}

// ARP's operations (RFC 826), and ICMPv6's types for the same (RFC 4861 §4.3, §4.4).
enum resolution { NO_RESOLUTION, QUESTION, ANSWER };
#define ARP_OPERATION_OFFSET 7
#define NEIGHBOR_SOLICITATION 135
#define NEIGHBOR_ADVERTISEMENT 136

INLINE enum resolution resolution_at(struct __sk_buff *skb, __u32 offset, __u8 question, __u8 answer)
{
	__u8 operation = 0;

	if (READ(skb, offset, &operation))
		return NO_RESOLUTION;
	return operation == question ? QUESTION : operation == answer ? ANSWER : NO_RESOLUTION;
}

// A frame that holds no unicast IP is a flow between its two MACs. But a station's questions for MACs, and their answers,
// are a flow of its own: a hop's replicas share one MAC, and an answer must find the one that has asked.
SUBPROGRAM describe_frame(struct __sk_buff *skb, struct transit *transit)
{
	struct ethhdr header = {};
	__u32 offset = ETH_HLEN;

	if (!transit || READ(skb, 0, &header))
		return DROP_MALFORMED;

	struct packet *packet = &transit->packet;
	__be16 type = type_behind_tags(skb, header.h_proto, &offset);
	bool holds_ip = is_ip(type) && describe_ip(skb, packet, offset, type == bpf_htons(ETH_P_IP)) == CONTINUE;
	enum resolution resolution = NO_RESOLUTION;

	if (type == bpf_htons(ETH_P_ARP))
		resolution = resolution_at(skb, offset + ARP_OPERATION_OFFSET, QUESTION, ANSWER);
	else if (holds_ip && packet->protocol == IPPROTO_ICMPV6 && packet->fragment == WHOLE)
		resolution = resolution_at(skb, packet->payload_offset, NEIGHBOR_SOLICITATION, NEIGHBOR_ADVERTISEMENT);

	transit->is_group = header.h_dest[0] & 1;
	transit->asks = resolution == QUESTION;
	if (holds_ip && !resolution && !transit->is_group)
		return CONTINUE;
	__builtin_memset(packet, 0, sizeof(*packet));
	if (resolution != ANSWER)
		__builtin_memcpy(packet->source.bytes, header.h_source, ETH_ALEN);
	if (resolution != QUESTION)
		__builtin_memcpy(packet->destination.bytes, header.h_dest, ETH_ALEN);
	return CONTINUE;
}

INLINE enum outcome describe_packet(struct __sk_buff *skb, struct packet *packet)
{
	if (skb->vlan_present || !is_ip(skb->protocol))
		return DROP_NOT_IP;
	TRY(describe_ip(skb, packet, ETH_HLEN, skb->protocol == bpf_htons(ETH_P_IP)));
	TRY(check_length(skb, packet));
	return is_routable(&packet->destination) ? CONTINUE : DROP_NOT_UNICAST;
}

// Each proxy keeps its flows and fragments under a network number of its own, above all the tenants'.
#define FIRST_PROXY_NETWORK 0x8000

SUBPROGRAM describe_payload(struct __sk_buff *skb, struct transit *transit, const struct proxy *proxy)
{
	if (!transit || !proxy)
		return DROP_MALFORMED;
	TRY(proxy->ethernet ? (enum outcome)describe_frame(skb, transit) : describe_packet(skb, &transit->packet));
	transit->packet.network = FIRST_PROXY_NETWORK + proxy->number;
	// It is for the functions to judge a fragment that has come before its datagram's first.
	if (identify(skb, &transit->packet, &transit->flow) != CONTINUE)
		transit->flow = tuple_of(&transit->packet);
	transit->ascending = is_ascending(&transit->flow);
	transit->flow = key_of(&transit->flow);
	transit->flow.network = 0;
	return CONTINUE;
}
