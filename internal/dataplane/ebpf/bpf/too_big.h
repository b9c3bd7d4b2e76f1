// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Path MTU. The underlay tells us that a tunnel packet was too big, and we tell the sender of the packet inside
// (RFC 2473 §8.2). No state is kept: the sender's own stack remembers.
#pragma once

#include "headend.h"
#include "icmp.h"

INLINE enum outcome write_too_big(struct __sk_buff *skb, struct icmp_error *error)
{
	// IPv6 senders go no lower (RFC 8201 §4), so what lies between stays too big. Counting it is all that we can do.
	if (!addr_is_ipv4(&error->to) && error->mtu < IPV6_MINIMUM_MTU) {
		error->mtu = IPV6_MINIMUM_MTU;
		if (!is_dry_run(skb))
			count_drop(DROP_TOO_BIG);
	}
	return write_icmp_error(skb, error);
}

// The error comes from the far end, as a Linux tunnel's does: the stack would refuse one from its own address.
INLINE long read_quoted_addresses(struct __sk_buff *skb, bool ipv4, struct icmp_error *error)
{
	__u32 at = error->quote_offset;

	if (!ipv4)
		return bpf_skb_load_bytes(skb, at + offsetof(struct ipv6_header, source), &error->to, sizeof(error->to)) ||
		       bpf_skb_load_bytes(skb, at + offsetof(struct ipv6_header, destination), &error->from,
					  sizeof(error->from)) ||
		       addr_is_ipv4(&error->to);

	__be32 pair[2];
	long failed = bpf_skb_load_bytes(skb, at + offsetof(struct iphdr, saddr), pair, sizeof(pair));

	error->to = addr_from_ipv4(pair[0]);
	error->from = addr_from_ipv4(pair[1]);
	return failed;
}

// read_too_big finds, in an ICMPv6 message that quotes an outer header of ours, the error that the inner packet's
// sender should get. Any other message is the stack's. If the packet came from a chain's proxy, it gives that one's key.
SUBPROGRAM read_too_big(struct __sk_buff *skb, __u32 icmp_offset, struct icmp_error *error, __u32 *proxy)
{
	const struct node *node = this_node();
	struct {
		struct icmp_header icmp;
		struct ipv6_header ip;
		struct srh srh;
	} message;

	if (!node || !error || !proxy || bpf_skb_load_bytes(skb, icmp_offset, &message, sizeof(message)) ||
	    message.icmp.type != ICMPV6_TOO_BIG || !addr_equal(&message.ip.source, &node->address))
		return PASS;

	bool has_srh = message.ip.next_header == IPPROTO_ROUTING && message.srh.type == ROUTING_TYPE_SRH;
	__u8 payload = has_srh ? message.srh.next_header : message.ip.next_header;
	__u32 overhead = sizeof(message.ip) + (has_srh ? (message.srh.length + 1) * 8 : 0);
	__u32 mtu = bpf_ntohl(message.icmp.rest);

	if ((payload != IPPROTO_IPIP && payload != IPPROTO_IPV6) || overhead > QUOTE_LENGTH)
		return PASS;
	if (mtu < IPV6_MINIMUM_MTU || mtu > 0xffff) // RFC 8201 §4
		return PASS;

	error->quote_offset = icmp_offset + sizeof(message.icmp) + overhead;
	error->mtu = mtu - overhead;
	if (read_quoted_addresses(skb, payload == IPPROTO_IPIP, error))
		return PASS;
	error->network = network_of_label(bpf_ntohl(message.ip.class_and_label), &error->to, &error->from);
	if (!has_srh || !read_origin(skb, icmp_offset + offsetof(typeof(message), srh), &message.srh, &message.ip.source))
		return CONTINUE;

	const struct sid *origin = bpf_map_lookup_elem(&sids, &message.ip.source);

	*proxy = origin ? origin->proxy : 0;
	return *proxy ? CONTINUE : PASS;
}

// sends_from says whether this node puts packets from an address into tunnels: a pod's, or a tenant's Service's.
INLINE bool sends_from(__u32 network, const union addr *address)
{
	const struct route *route = find_route(network, address);

	return (route && route->kind == ROUTE_SERVICE) || find_holder(network, address);
}

// tell_headend sends the error to the SR domain's member that steered a packet into our binding SID.
INLINE enum outcome tell_headend(struct __sk_buff *skb, const struct node *node, struct icmp_error *error,
				 struct decision *decision)
{
	error->from = node->address;
	if (write_too_big(skb, error) != CONTINUE)
		return DROP_TOO_BIG;
	TRY(route_underlay(skb, node, &error->to, 0, NULL, decision));
	return TO_UNDERLAY;
}

// relay_too_big continues once the frame holds an error for a pod of this node, or for the node itself.
INLINE enum outcome relay_too_big(struct __sk_buff *skb, const struct node *node, const struct packet *message,
				  __u32 *network, struct decision *decision)
{
	struct icmp_error error = {};

	TRY(read_too_big(skb, message->payload_offset, &error, &decision->ifindex));
	if (decision->ifindex) {
		const struct proxy *proxy = find_proxy(decision->ifindex);

		decision->ifindex = 0;
		return write_too_big(skb, &error) ?: to_proxy_pod(skb, proxy, decision);
	}
	*network = error.network;
	if (sends_from(error.network, &error.to))
		return write_too_big(skb, &error);
	// A binding SID carries only IPv6, from other members of the domain. The rest is about the host's own tunnels.
	if (error.network != DEFAULT_NETWORK || addr_is_ipv4(&error.to) || addr_equal(&error.to, &node->address))
		return PASS;
	return in_domain(&error.to) ? tell_headend(skb, node, &error, decision) : PASS;
}
