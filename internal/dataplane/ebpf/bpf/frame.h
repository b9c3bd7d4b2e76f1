// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-only
// Reading and writing the frame. Doing it in place, and not through the kernel's helpers, is worth a few percent of
// a packet's whole journey. But a driver may leave anything beyond the Ethernet header in pages, out of direct reach.
#pragma once

#include "base.h"

#define FARTHEST_HEADER 0x3fff

// in_place returns the bytes at an offset, or NULL if they are out of reach. Resizing the frame voids the pointer.
INLINE void *in_place(struct __sk_buff *skb, __u64 offset, __u32 length)
{
	void *start, *end;

	// Older verifiers need the bound on the very register that is added.
	if (!__builtin_constant_p(offset))
		barrier_var(offset);
	if (offset > FARTHEST_HEADER)
		return NULL;
	// Written out, or the compiler would reuse or rearrange these loads in ways that the verifier refuses.
	asm volatile("%0 = *(u32 *)(%2 + %3); %1 = *(u32 *)(%2 + %4)"
		     : "=&r"(start), "=r"(end)
		     : "r"(skb), "i"(offsetof(struct __sk_buff, data)), "i"(offsetof(struct __sk_buff, data_end)));
	start += offset;
	return start + length <= end ? start : NULL;
}

// READ fills *into from an offset, and is true if the frame is too short.
#define READ(skb, offset, into)                                                                        \
	({                                                                                             \
		const typeof(*(into)) *from_ = in_place(skb, offset, sizeof(*from_));                  \
                                                                                                       \
		from_ ? (*(into) = *from_, 0) : bpf_skb_load_bytes(skb, offset, into, sizeof(*from_)); \
	})
