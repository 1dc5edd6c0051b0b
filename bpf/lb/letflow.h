/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* LetFlow: a stream keeps its next hop until it pauses for TABLE_IDLE, and then takes a random one. */
#pragma once

#include "ecmp.h"
#include "table.h"

struct flowlet {
	struct slot slot;
	u32 member;
	u32 port; /* shows whether rerouting has renumbered the members */
};

enum flowlet_size {
	FLOWLET_BYTES = sizeof(struct flowlet)
};

/* flowlet_of returns the offset of the stream's flowlet, with SLOT_IS_NEW if the caller must choose its member. */
STAGE u32 flowlet_of(struct packet *p)
{
	STAGE_BEGIN(p);
	u32 found = find_slot(p, stream_hash(p), sizeof(struct flowlet), 1);
	struct flowlet *flowlet = AT(p, struct flowlet, found & ~SLOT_IS_NEW, 0);
	if (p->now - flowlet->slot.seen_at > param(p, TABLE_IDLE) || flowlet->member >= p->group_size ||
	    next_hop(p, flowlet->member) != flowlet->port)
		found |= SLOT_IS_NEW;
	flowlet->slot.seen_at = p->now;
	return found;
}

INLINE void start_flowlet(struct packet *p, struct flowlet *flowlet, u32 member)
{
	flowlet->member = member;
	flowlet->port = next_hop(p, member);
}

STAGE u32 lb_letflow(struct packet *p)
{
	STAGE_BEGIN(p);
	if (!is_forward(p) || p->group_size == 1)
		return lb_ecmp(p);
	u32 found = flowlet_of(p);
	struct flowlet *flowlet = AT(p, struct flowlet, found & ~SLOT_IS_NEW, 0);
	if (found & SLOT_IS_NEW)
		start_flowlet(p, flowlet, below(draw(p, &node_of(p)->stream), p->group_size));
	return flowlet->member;
}
