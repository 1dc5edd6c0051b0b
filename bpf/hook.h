/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Hides what differs between XDP and tc. The hook is a constant, so each program keeps only its own half. */
#pragma once

#include <linux/bpf.h>
#include <linux/pkt_cls.h>

#include <bpf/bpf_helpers.h>

#include "packet.h"

#define ETHERNET_HEADER 14

enum hook {
	HOOK_XDP,
	HOOK_TC
};

/* Linux 6.1 keeps the lower bound of a helper's size only in this order of tests. */
INLINE int bounded(u64 *length, u64 most)
{
	asm volatile("" : "+r"(*length));
	if (*length < ETHERNET_HEADER)
		return 0;
	asm volatile("" : "+r"(*length));
	if (*length > most)
		*length = most;
	return 1;
}

/* read_frame copies the frame's first bytes, at most room of them. It returns 0 on success. */
INLINE long read_frame(enum hook hook, void *context, void *to, u64 length, u64 room)
{
	if (!bounded(&length, room))
		return -1;
	return hook == HOOK_XDP ? bpf_xdp_load_bytes(context, 0, to, length)
				: bpf_skb_load_bytes(context, 0, to, length);
}

/* write_header puts the pipeline's changes into the frame itself. It returns 0 on success. */
INLINE long write_header(enum hook hook, void *context, struct packet *p)
{
	u64 length = p->verdict.length;
	if (!(p->verdict.flags & VERDICT_REWRITTEN))
		return 0;
	if (!bounded(&length, HEADER_WINDOW))
		return -1;
	return hook == HOOK_XDP ? bpf_xdp_store_bytes(context, 0, p->header, length)
				: bpf_skb_store_bytes(context, 0, p->header, length, 0);
}

INLINE int consume(enum hook hook)
{
	return hook == HOOK_XDP ? XDP_DROP : TC_ACT_STOLEN;
}

INLINE int pass(enum hook hook)
{
	return hook == HOOK_XDP ? XDP_PASS : TC_ACT_OK;
}
