/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Random spraying: a uniform choice for each packet. */
#pragma once

#include "ecmp.h"

STAGE u32 lb_spray(struct packet *p)
{
	STAGE_BEGIN(p);
	if (!is_forward(p) || p->group_size == 1)
		return lb_ecmp(p);
	return below(draw(p, &node_of(p)->stream), p->group_size);
}
