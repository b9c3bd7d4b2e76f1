// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// The parser. A packet is read once, into a description that is the same for IPv4 and IPv6.
#pragma once

#include "frame.h"
#include "outcome.h"

#define MAX_EXTENSION_HEADERS 6
#define IPV6_MINIMUM_MTU 1280

enum fragment {
	WHOLE,
	FIRST_FRAGMENT,
	LATER_FRAGMENT, // has no transport header
};

// Offsets count from the start of the frame.
struct packet {
	union addr source;
	union addr destination;
	__u16 network;
	bool from_tunnel;
	__u32 flow_label;
	__be32 fragment_id;
	__u32 length; // as the header states it
	__u16 srh_offset; // 0 without an SRH
	__u16 payload_offset;
	__u16 quoted_ports_offset; // of an ICMP error
	__be16 source_port;
	__be16 destination_port;
	__u8 protocol;
	__u8 traffic_class;
	__u8 hop_limit;
	__u8 fragment;
	__u8 transport_header_length;
	__u8 tcp_flags;
	bool ipv4;
	bool icmp_error;
	bool opens; // a SYN or an echo request, which is never a reply
	bool insists; // on its colour
	__u32 color;  // that a Lane has given it
};

#define IPV4_MORE_FRAGMENTS 0x2000
#define IPV4_FRAGMENT_OFFSET 0x1fff

INLINE enum outcome parse_ipv4(struct __sk_buff *skb, __u32 offset, struct packet *packet)
{
	struct iphdr header;

	if (READ(skb, offset, &header) || header.version != 4 || header.ihl < 5)
		return DROP_MALFORMED;

	packet->ipv4 = true;
	packet->source = addr_from_ipv4(header.saddr);
	packet->destination = addr_from_ipv4(header.daddr);
	packet->length = bpf_ntohs(header.tot_len);
	packet->protocol = header.protocol;
	packet->traffic_class = header.tos;
	packet->hop_limit = header.ttl;
	packet->payload_offset = offset + header.ihl * 4;
	packet->fragment_id = header.id | header.protocol << 16; // RFC 791: an ID holds for one protocol

	if (header.frag_off & bpf_htons(IPV4_FRAGMENT_OFFSET))
		packet->fragment = LATER_FRAGMENT;
	else if (header.frag_off & bpf_htons(IPV4_MORE_FRAGMENTS))
		packet->fragment = FIRST_FRAGMENT;
	return CONTINUE;
}

// The first 8 bytes of any extension header (RFC 8200 §4).
struct extension_header {
	__u8 next_header;
	__u8 length;
	union {
		__u8 routing_type;
		__be16 fragment_offset;
	};
	__be32 fragment_id;
};

#define IPV6_FRAGMENT_OFFSET 0xfff8
#define IPV6_MORE_FRAGMENTS 0x0001

INLINE bool is_extension(__u8 protocol)
{
	return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING || protocol == IPPROTO_FRAGMENT ||
	       protocol == IPPROTO_DSTOPTS;
}

SUBPROGRAM skip_extensions(struct __sk_buff *skb, struct packet *packet)
{
	if (!packet)
		return DROP_MALFORMED;

	for (int i = 0; i < MAX_EXTENSION_HEADERS && is_extension(packet->protocol); i++) {
		struct extension_header header = {}; // or Linux 6.18's verifier loses track of it, and gives up
		__u8 kind = packet->protocol;

		if (READ(skb, packet->payload_offset, &header))
			return DROP_MALFORMED;
		if (kind == IPPROTO_ROUTING && header.routing_type == ROUTING_TYPE_SRH && !packet->srh_offset)
			packet->srh_offset = packet->payload_offset;

		packet->protocol = header.next_header;
		packet->payload_offset += kind == IPPROTO_FRAGMENT ? sizeof(header) : (header.length + 1) * 8;
		// A fragment that is both the first and the last is a whole packet (RFC 8200 §4.5).
		if (kind != IPPROTO_FRAGMENT ||
		    !(header.fragment_offset & bpf_htons(IPV6_FRAGMENT_OFFSET | IPV6_MORE_FRAGMENTS)))
			continue;

		packet->fragment_id = header.fragment_id;
		if (header.fragment_offset & bpf_htons(IPV6_FRAGMENT_OFFSET)) {
			packet->fragment = LATER_FRAGMENT;
			return CONTINUE;
		}
		packet->fragment = FIRST_FRAGMENT;
	}
	return is_extension(packet->protocol) ? DROP_TOO_MANY_HEADERS : CONTINUE;
}

INLINE enum outcome parse_ipv6(struct __sk_buff *skb, __u32 offset, struct packet *packet)
{
	struct ipv6_header header;

	if (READ(skb, offset, &header))
		return DROP_MALFORMED;

	__u32 first_word = bpf_ntohl(header.class_and_label);

	packet->source = header.source;
	packet->destination = header.destination;
	packet->length = header.payload_length || !skb->gso_size ? sizeof(header) + bpf_ntohs(header.payload_length) : 0;
	packet->protocol = header.next_header;
	packet->traffic_class = first_word >> 20;
	packet->flow_label = first_word & FLOW_LABEL_MASK;
	packet->hop_limit = header.hop_limit;
	packet->payload_offset = offset + sizeof(header);

	// A mapped address on the wire would pass for an IPv4 one in every table.
	if (first_word >> 28 != 6 || addr_is_ipv4(&header.source) || addr_is_ipv4(&header.destination))
		return DROP_MALFORMED;
	return is_extension(packet->protocol) ? skip_extensions(skb, packet) : CONTINUE;
}

INLINE enum outcome parse_ip(struct __sk_buff *skb, __u32 offset, bool ipv4, struct packet *packet)
{
	return ipv4 ? parse_ipv4(skb, offset, packet) : parse_ipv6(skb, offset, packet);
}

// check_length holds a frame's first header to what it says of itself. A length of 0 means "all of the frame",
// which only a GSO packet may say, since it can be too long for 16 bits.
INLINE enum outcome check_length(struct __sk_buff *skb, const struct packet *packet)
{
	if (packet->length == 0 && !skb->gso_size)
		return DROP_MALFORMED;

	__u32 end = packet->length ? ETH_HLEN + packet->length : skb->len;

	return end > skb->len || end < packet->payload_offset ? DROP_MALFORMED : CONTINUE;
}

#define ICMP_ECHO_REPLY 0
#define ICMP_UNREACHABLE 3
#define ICMP_ECHO_REQUEST 8
#define ICMP_TIME_EXCEEDED 11
#define ICMP_PARAMETER_PROBLEM 12
#define ICMPV6_TOO_BIG 2
#define ICMPV6_ECHO_REQUEST 128 // every type below it is an error (RFC 4443 §2.1)
#define ICMPV6_ECHO_REPLY 129

INLINE enum outcome parse_icmp(struct __sk_buff *skb, struct packet *packet)
{
	struct icmp_header header;
	bool echo;

	if (bpf_skb_load_bytes(skb, packet->payload_offset, &header, sizeof(header)))
		return DROP_MALFORMED;

	if (packet->protocol == IPPROTO_ICMP) {
		echo = header.type == ICMP_ECHO_REQUEST || header.type == ICMP_ECHO_REPLY;
		packet->icmp_error = header.type == ICMP_UNREACHABLE || header.type == ICMP_TIME_EXCEEDED ||
				     header.type == ICMP_PARAMETER_PROBLEM;
	} else {
		echo = header.type == ICMPV6_ECHO_REQUEST || header.type == ICMPV6_ECHO_REPLY;
		packet->icmp_error = header.type < ICMPV6_ECHO_REQUEST;
	}
	packet->opens = header.type == (packet->protocol == IPPROTO_ICMP ? ICMP_ECHO_REQUEST : ICMPV6_ECHO_REQUEST);
	// An echo's identifier stands in for both ports, so that its reply belongs to the same flow.
	if (echo)
		packet->source_port = packet->destination_port = bpf_htons(bpf_ntohl(header.rest) >> 16);
	return CONTINUE;
}

INLINE __u32 quote_offset(const struct packet *error)
{
	return error->payload_offset + sizeof(struct icmp_header);
}

// All that an ICMP error must quote of a transport header (RFC 792). TCP, UDP and SCTP all start with their ports.
struct transport_start {
	__be16 source_port;
	__be16 destination_port;
	__be32 rest;
};

// The last 8 bytes of a TCP header with no options.
struct tcp_end {
	__u8 words; // in the high four bits
	__u8 flags;
	__be16 window;
	__be32 rest;
};

#define TCP_END_OFFSET 12
#define TCP_FIN 0x01
#define TCP_SYN 0x02
#define TCP_RST 0x04
#define TCP_ACK 0x10

INLINE enum outcome parse_transport(struct __sk_buff *skb, struct packet *packet, bool quoted)
{
	struct transport_start start;
	struct tcp_end tcp;
	__u8 protocol = packet->protocol;

	if (packet->fragment == LATER_FRAGMENT)
		return CONTINUE;
	if (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP && protocol != IPPROTO_SCTP)
		return protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6 ? parse_icmp(skb, packet) : CONTINUE;

	if (READ(skb, packet->payload_offset, &start))
		return DROP_MALFORMED;
	packet->source_port = start.source_port;
	packet->destination_port = start.destination_port;
	packet->transport_header_length = sizeof(start);
	if (protocol != IPPROTO_TCP || quoted)
		return CONTINUE;

	if (READ(skb, packet->payload_offset + TCP_END_OFFSET, &tcp))
		return DROP_MALFORMED;
	packet->transport_header_length = (tcp.words >> 4) * 4;
	packet->tcp_flags = tcp.flags;
	packet->opens = (tcp.flags & (TCP_SYN | TCP_ACK)) == TCP_SYN;
	return CONTINUE;
}

// parse describes the IP packet that the frame holds.
INLINE enum outcome parse(struct __sk_buff *skb, struct packet *packet)
{
	bool ipv4 = skb->protocol == bpf_htons(ETH_P_IP);

	if (skb->vlan_present || (!ipv4 && skb->protocol != bpf_htons(ETH_P_IPV6)))
		return DROP_NOT_IP;
	TRY(parse_ip(skb, ETH_HLEN, ipv4, packet));
	TRY(check_length(skb, packet));
	return parse_transport(skb, packet, false);
}

// wire_length is the length of the IP packet, or of the longest that GSO will cut from it.
INLINE __u32 wire_length(struct __sk_buff *skb, const struct packet *packet)
{
	if (!skb->gso_size)
		return skb->len - ETH_HLEN;
	return packet->payload_offset - ETH_HLEN + packet->transport_header_length + skb->gso_size;
}

// is_routable says whether an address is one that a router would forward to.
INLINE bool is_routable(const union addr *address)
{
	if (addr_is_ipv4(address))
		return address->bytes[12] < 224 && address->bytes[12] != 127; // RFC 1812 §5.3.7
	return address->bytes[0] != 0xff && (address->words[0] & bpf_htonl(0xffc00000)) != bpf_htonl(0xfe800000);
}
