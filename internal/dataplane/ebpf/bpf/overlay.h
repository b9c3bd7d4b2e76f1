// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Sending by the other encapsulations: IP in IPv4 (RFC 2003, RFC 4213 §3), VXLAN (RFC 7348), and none.
#pragma once

#include "icmp.h"
#include "outer.h"
#include "way_out.h"

// All that lies between the outer and the inner IP header.
struct vxlan_headers {
	__be16 source_port;
	__be16 destination_port;
	__be16 length;
	__sum16 checksum;
	__be32 flags;
	__be32 vni; // in the first three bytes
	struct ethhdr ethernet;
} __attribute__((packed, aligned(2)));

#define VXLAN_HAS_VNI bpf_htonl(0x08000000)
#define DYNAMIC_PORTS 0xc000 // RFC 7348 §5
#define IPV4_DONT_FRAGMENT 0x4000

// Pods are routed, so the frames inside only need addresses that a VXLAN device can be given.
#define VXLAN_MACS {STACK_MAC, {0x02, 0x5f, 0x00, 0x00, 0x00, 0x02}, 0}

INLINE enum outcome write_outer_ipv4(struct __sk_buff *skb, const struct node *node, const union addr *to, __u8 traffic_class,
				     __u8 protocol)
{
	struct ethhdr *ethernet = in_place(skb, 0, ETH_HLEN + sizeof(struct iphdr));
	__u32 length = skb->len - ETH_HLEN;
	union {
		struct iphdr ip;
		__u32 words[5];
	} outer = {.ip = {
		.version = 4,
		.ihl = 5,
		.tos = traffic_class,
		.tot_len = length > 0xffff ? 0 : bpf_htons(length),
		.frag_off = bpf_htons(IPV4_DONT_FRAGMENT), // so it needs no ID (RFC 6864 §4.1)
		.ttl = OUTER_HOP_LIMIT,
		.protocol = protocol,
		.saddr = node->ipv4.words[3],
		.daddr = to->words[3],
	}};
	__u64 sum = (__u64)outer.words[0] + outer.words[1] + outer.words[2] + outer.words[3] + outer.words[4];

	if (!ethernet)
		return DROP_CANNOT_REWRITE;
	outer.ip.check = fold((sum >> 16) + (sum & 0xffff));
	ethernet->h_proto = bpf_htons(ETH_P_IP);
	*(struct iphdr *)(ethernet + 1) = outer.ip;
	return TO_UNDERLAY;
}

// The UDP checksum is 0, over IPv6 too (RFC 6935 §5): no helper lets GSO compute one.
INLINE enum outcome write_vxlan(struct __sk_buff *skb, __u32 offset, const struct packet *packet, __be16 port, __u32 flow_label)
{
	struct vxlan_headers *headers = in_place(skb, offset, sizeof(*headers));

	if (!headers)
		return DROP_CANNOT_REWRITE;
	*headers = (struct vxlan_headers){
		.source_port = bpf_htons(DYNAMIC_PORTS | flow_label),
		.destination_port = port,
		.length = bpf_htons(skb->len - offset),
		.flags = VXLAN_HAS_VNI,
		.vni = bpf_htonl((__u32)packet->network << 8),
		.ethernet = VXLAN_MACS,
	};
	headers->ethernet.h_proto = bpf_htons(packet->ipv4 ? ETH_P_IP : ETH_P_IPV6);
	return CONTINUE;
}

#define ROOM_FOR_VXLAN (BPF_F_ADJ_ROOM_ENCAP_L4_UDP | BPF_F_ADJ_ROOM_ENCAP_L2_ETH | BPF_F_ADJ_ROOM_ENCAP_L2(ETH_HLEN))

INLINE enum outcome wrap_in_vxlan(struct __sk_buff *skb, const struct node *node, const struct packet *packet,
				  const struct route *route, __u32 flow_label)
{
	bool ipv4 = addr_is_ipv4(&route->via);
	__u32 outer = ipv4 ? sizeof(struct iphdr) : sizeof(struct ipv6_header);

	TRY(make_room(skb, outer + sizeof(struct vxlan_headers),
		      ROOM_FOR_VXLAN | (ipv4 ? BPF_F_ADJ_ROOM_ENCAP_L3_IPV4 : BPF_F_ADJ_ROOM_ENCAP_L3_IPV6)));
	TRY(write_vxlan(skb, ETH_HLEN + outer, packet, route->port, flow_label));
	if (ipv4)
		return write_outer_ipv4(skb, node, &route->via, packet->traffic_class, IPPROTO_UDP);
	TRY(write_outer_ipv6(skb, node, &route->via, class_and_label(packet->traffic_class, flow_label), IPPROTO_UDP));
	return TO_UNDERLAY;
}

// to_carrier sends a pod's packet to another node.
INLINE enum outcome to_carrier(struct __sk_buff *skb, const struct node *node, const struct packet *packet,
			       const struct route *route, __u64 flow_hash, struct decision *decision)
{
	__u32 flow_label = plain_label(flow_hash);

	TRY(route_flow(skb, node, &route->via, flow_label, decision));
	if (route->carrier == CARRIER_NONE)
		return TO_UNDERLAY_BARE;
	if (route->carrier == CARRIER_VXLAN)
		return wrap_in_vxlan(skb, node, packet, route, flow_label);
	TRY(make_room(skb, sizeof(struct iphdr), BPF_F_ADJ_ROOM_ENCAP_L3_IPV4));
	return write_outer_ipv4(skb, node, &route->via, packet->traffic_class, packet->ipv4 ? IPPROTO_IPIP : IPPROTO_IPV6);
}
