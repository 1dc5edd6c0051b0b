/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Round robin: each switch takes its next hops in turn, for each destination. */
#pragma once

#include "ecmp.h"

STAGE u32 lb_roundrobin(struct packet *p)
{
	STAGE_BEGIN(p);
	if (!is_forward(p) || p->group_size == 1)
		return lb_ecmp(p);
	u32 *turn = AT(p, u32, node_of(p)->policy_table, host_index(p, p->dst));
	if (++*turn >= p->group_size)
		*turn = 0;
	return *turn;
}
