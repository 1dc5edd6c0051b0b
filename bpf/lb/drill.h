/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* DRILL: for each packet, the shortest queue of a few random ones and the destination's previous best.
 * The table has that member, plus one, for each host.
 */
#pragma once

#include "ecmp.h"
#include "table.h"

enum drill_param {
	DRILL_SAMPLES
};

enum drill_size {
	DRILL_HOST_BYTES = sizeof(u16)
};

#define DRILL_MOST_SAMPLES 16

/* drill_rank orders by depth, then by turn. Its low 16 bits are the member. */
STAGE u64 drill_rank(struct packet *p, u32 member, u32 turn)
{
	STAGE_BEGIN(p);
	return (u64)port_at(p, next_hop(p, member))->depth << 32 | turn << 16 | member;
}

STAGE u32 lb_drill(struct packet *p)
{
	STAGE_BEGIN(p);
	u32 size = p->group_size;
	if (!is_forward(p) || size <= 1)
		return lb_ecmp(p);
	u16 *previous = AT(p, u16, node_of(p)->policy_table, host_index(p, p->dst));
	u64 best = *previous - 1U < size ? drill_rank(p, *previous - 1, 0) : ~0ULL;
	u64 random = draw(p, &node_of(p)->stream);
	/* A random step keeps two samples apart, and makes every pair as likely. */
	u32 first = below(random, size), step = 1 + below(random << 32, size - 1);
	for (u32 i = 0; i < DRILL_MOST_SAMPLES && i < param(p, DRILL_SAMPLES); i++) {
		u64 rank = drill_rank(p, (first + i * step) % size, i + 1);
		if (rank < best)
			best = rank;
	}
	*previous = (best & 0xffff) + 1;
	return best & 0xffff;
}
