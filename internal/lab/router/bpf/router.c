// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// A lab router's End and End.X, with the NEXT-CSID flavour (RFC 9800 §4.1), on tcx ingress.
//
// The program only finds the next destination, and marks a packet with the function of its End.X. The kernel then
// forwards it, and so minds the hop limit, the MTU and the neighbours. It shares no code with Sixlane's data plane,
// so that it can be a check on it.

#include <stdbool.h>
#include <stddef.h>

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in6.h>
#include <linux/ipv6.h>
#include <linux/pkt_cls.h>
#include <linux/seg6.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define INLINE static __always_inline

#define CSIDS 8               // in an address
#define FIRST_FUNCTION 0xe000 // smaller CSIDs name routers and nodes
#define MOST_VISITS 16        // to this router's SIDs, one after another

#define DESTINATION_AT (ETH_HLEN + offsetof(struct ipv6hdr, daddr))
#define SRH_AT (ETH_HLEN + sizeof(struct ipv6hdr))
#define SEGMENTS_LEFT_AT (SRH_AT + offsetof(struct ipv6_sr_hdr, segments_left))

union sid {
	__be16 csids[CSIDS];
	__u64 halves[2];
};

const volatile union sid locator;
const volatile union sid locator_mask;
const volatile union sid block_mask;
const volatile union sid kernel_end; // the plain End SID, which is the kernel's to serve

// Where a packet is in its list.
struct progress {
	union sid destination;
	__u8 segments_left;
};

INLINE bool is_in_locator(const union sid *sid)
{
	return (sid->halves[0] & locator_mask.halves[0]) == locator.halves[0] &&
	       (sid->halves[1] & locator_mask.halves[1]) == locator.halves[1];
}

INLINE bool is_kernel_end(const union sid *sid)
{
	return sid->halves[0] == kernel_end.halves[0] && sid->halves[1] == kernel_end.halves[1];
}

INLINE bool is_bare_block(const union sid *sid)
{
	return !((sid->halves[0] & ~block_mask.halves[0]) | sid->halves[1]);
}

// shift drops the CSID that follows the block, and fills the end with zeros.
INLINE void shift(union sid *sid)
{
#pragma unroll
	for (int i = 1; i < CSIDS - 1; i++)
		if (!block_mask.csids[i])
			sid->csids[i] = sid->csids[i + 1];
	sid->csids[CSIDS - 1] = 0;
}

INLINE __u16 first_csid(const union sid *sid)
{
#pragma unroll
	for (int i = 1; i < CSIDS; i++)
		if (!block_mask.csids[i])
			return bpf_ntohs(sid->csids[i]);
	return 0;
}

// read_segments_left gives 0 for a packet with no SRH, and -1 for an SRH that RFC 8986 §4.1 refuses (S08-S09).
INLINE int read_segments_left(struct __sk_buff *skb, const struct ipv6hdr *ip)
{
	struct ipv6_sr_hdr srh;

	if (ip->nexthdr != IPPROTO_ROUTING)
		return 0;
	if (bpf_skb_load_bytes(skb, SRH_AT, &srh, sizeof(srh)))
		return -1;
	if (srh.type != IPV6_SRCRT_TYPE_4)
		return 0;
	if (srh.first_segment >= srh.hdrlen / 2 || srh.segments_left > srh.first_segment + 1)
		return -1;
	return srh.segments_left;
}

INLINE bool take_next_segment(struct __sk_buff *skb, struct progress *progress)
{
	if (!progress->segments_left)
		return false;
	progress->segments_left--;
	__u32 offset = SRH_AT + sizeof(struct ipv6_sr_hdr) + progress->segments_left * sizeof(union sid);
	return !bpf_skb_load_bytes(skb, offset, &progress->destination, sizeof(union sid));
}

// visit serves one SID, and says whether the new destination is this router's to look at too. A list that ends here
// is left as it is, for the kernel to answer.
INLINE bool visit(struct __sk_buff *skb, struct progress *progress)
{
	struct progress next = *progress;

	if (is_kernel_end(&progress->destination)) {
		// What the kernel's End sends on to our locator would never pass this hook again.
		if (!take_next_segment(skb, &next) || !is_in_locator(&next.destination))
			return false;
		*progress = next;
		return true;
	}
	if (!is_in_locator(&progress->destination))
		return false;

	shift(&next.destination);
	__u16 function = first_csid(&next.destination);
	bool is_end_x = function >= FIRST_FUNCTION;
	if (is_end_x)
		shift(&next.destination);
	if (is_bare_block(&next.destination) && !take_next_segment(skb, &next))
		return false;
	*progress = next;
	if (is_end_x)
		skb->mark = function;
	return !is_end_x;
}

// store uses the helper because a program that writes directly has every cloned packet copied before it runs.
INLINE bool store(struct __sk_buff *skb, __u32 offset, const void *bytes, __u32 length)
{
	return !bpf_skb_store_bytes(skb, offset, bytes, length, BPF_F_RECOMPUTE_CSUM);
}

SEC("tc")
int lab_sids(struct __sk_buff *skb)
{
	struct ipv6hdr ip __attribute__((aligned(8)));
	struct progress progress = {};

	if (skb->protocol != bpf_htons(ETH_P_IPV6) || bpf_skb_load_bytes(skb, ETH_HLEN, &ip, sizeof(ip)))
		return TC_ACT_UNSPEC;
	__builtin_memcpy(&progress.destination, &ip.daddr, sizeof(union sid));
	if (!is_in_locator(&progress.destination) && !is_kernel_end(&progress.destination))
		return TC_ACT_UNSPEC;

	int segments_left = read_segments_left(skb, &ip);
	if (segments_left < 0)
		return is_kernel_end(&progress.destination) ? TC_ACT_UNSPEC : TC_ACT_SHOT;
	progress.segments_left = segments_left;

	for (int visits = 0; visit(skb, &progress); visits++)
		if (visits == MOST_VISITS)
			return TC_ACT_SHOT;

	if (!store(skb, DESTINATION_AT, &progress.destination, sizeof(union sid)))
		return TC_ACT_SHOT;
	if (progress.segments_left != segments_left && !store(skb, SEGMENTS_LEFT_AT, &progress.segments_left, 1))
		return TC_ACT_SHOT;
	return TC_ACT_OK;
}

char LICENSE[] SEC("license") = "GPL and additional rights";
