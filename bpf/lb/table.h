/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A policy's parameters, and a bounded table of flows at the start of its memory. */
#pragma once

#include "../route.h"

enum table_size {
	TABLE_WAYS = 4
};

#define param(p, i) (lab_of(p)->policy_params[i])

/* A policy that has a table of flows gives these as its first parameters. */
enum table_param {
	TABLE_SETS,
	TABLE_IDLE,
	TABLE_PARAMS
};

/* Every entry starts with one. */
struct slot {
	u64 key, seen_at;
};

/* Entries are aligned, which leaves the lowest bit of an offset free. */
#define SLOT_IS_NEW 1U

INLINE u32 after_flows(struct packet *p, u32 entry_size)
{
	return node_of(p)->policy_table + param(p, TABLE_SETS) * TABLE_WAYS * entry_size;
}

/* find_slot returns the offset of the key's entry. If there is none it returns 0, or with create takes the way
 * that was used longest ago and adds SLOT_IS_NEW. Taking one that is not yet idle is a collision.
 */
STAGE u32 find_slot(struct packet *p, u64 key, u32 entry_size, int create)
{
	STAGE_BEGIN(p);
	u32 set = node_of(p)->policy_table + below(key, param(p, TABLE_SETS)) * TABLE_WAYS * entry_size, oldest = set;
	u64 oldest_age = 0;
	key |= 1;
	for (u32 way = 0; way < TABLE_WAYS; way++) {
		struct slot *slot = AT(p, struct slot, set + way * entry_size, 0);
		if (slot->key == key)
			return set + way * entry_size;
		u64 age = slot->key ? p->now - slot->seen_at : ~0ULL;
		if (age > oldest_age) {
			oldest_age = age;
			oldest = set + way * entry_size;
		}
	}
	if (!create)
		return 0;
	if (oldest_age <= param(p, TABLE_IDLE))
		COUNT(node_of(p)->collisions);
	*AT(p, struct slot, oldest, 0) = (struct slot){key, p->now};
	return oldest | SLOT_IS_NEW;
}

/* tag_field reads some bits of a path tag, and with_field replaces them. */
INLINE u32 tag_field(u64 tag, u32 shift, u32 bits)
{
	return tag >> shift & ((1U << bits) - 1);
}

INLINE u64 with_field(u64 tag, u32 shift, u32 bits, u64 value)
{
	return (tag & ~(((1ULL << bits) - 1) << shift)) | value << shift;
}
