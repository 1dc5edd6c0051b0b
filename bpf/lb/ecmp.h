/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* ECMP: a hash of addresses and ports, seeded per switch so that tiers do not choose alike. */
#pragma once

#include "../route.h"

INLINE u64 flow_hash(struct packet *p)
{
	return mix(mix(node_of(p)->hash_seed ^ ((u64)p->src << 32 | p->dst)) + ((u32)p->src_port << 16 | p->dst_port));
}

STAGE u32 lb_ecmp(struct packet *p)
{
	STAGE_BEGIN(p);
	return p->group_size == 1 ? 0 : below(flow_hash(p), p->group_size);
}
