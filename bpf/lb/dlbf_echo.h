/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* DLBF's feedback: a leaf notes the cost that each packet met, and tells the source leaf on a packet the other way. */
#pragma once

#include "dlbf_state.h"

/* Half a doubling, in steps of the encoded cost. */
#define DLBF_NEWS 4
#define DLBF_AVERAGED 16

/* lowest_bit returns the number of the lowest bit that is set, by counting the bits below it. */
INLINE u32 lowest_bit(u64 bits)
{
	u64 x = (bits & -bits) - 1;
	OPAQUE(x);
	x -= x >> 1 & 0x5555555555555555ULL;
	x = (x & 0x3333333333333333ULL) + (x >> 2 & 0x3333333333333333ULL);
	return ((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0fULL) * 0x0101010101010101ULL >> 56;
}

/* dlbf_echo returns the tag's fields for one path that has delivered a packet since its last echo. Those paths
 * take turns. Every other echo goes to one whose cost has changed, since a READ sends few packets back.
 */
STAGE u64 dlbf_echo(struct packet *p, u32 offset)
{
	STAGE_BEGIN(p);
	struct dlbf_rack *rack = dlbf_rack_at(p, offset);
	if (!rack->unechoed)
		return 0;
	u64 turn = ++rack->echo_turn;
	int hurries = rack->changed && turn & 1;
	u64 among = hurries ? rack->changed : rack->unechoed, later = among & ~0ULL << rack->echo_next % DLBF_PATHS;
	u32 number = lowest_bit(later ? later : among) % DLBF_PATHS;
	if (!hurries)
		rack->echo_next = number + 1;
	rack->unechoed &= ~(1ULL << number);
	rack->changed &= ~(1ULL << number);
	struct dlbf_path *path = dlbf_path_at(p, offset, number);
	path->cost_echoed = path->cost_seen;
	return with_field(with_field(0, DLBF_ECHO_PATH, number), DLBF_ECHO_COST, path->cost_seen);
}

/* dlbf_filter_mark clears the ECN mark of a packet whose path is costlier than its rack's usual one. The source
 * leaf is about to steer round that queue, so slowing the sender too would leave the other paths idle.
 */
STAGE int dlbf_filter_mark(struct packet *p, u32 offset, u32 cost)
{
	STAGE_BEGIN(p);
	struct dlbf_rack *rack = dlbf_rack_at(p, offset);
	u32 usual = rack->usual_cost ? rack->usual_cost : cost * DLBF_AVERAGED;
	rack->usual_cost = usual - usual / DLBF_AVERAGED + cost;
	if (param(p, DLBF_FILTERS_MARKS) && cost >= usual / DLBF_AVERAGED + DLBF_NEWS &&
	    (ip_header(p)[1] & ECN_CE) == ECN_CE)
		set_ip_word(p, 0, load16(ip_header(p)) & ~1U);
	return 0;
}

/* dlbf_learn reads the tag of a packet that leaves the fabric here. */
STAGE int dlbf_learn(struct packet *p)
{
	STAGE_BEGIN(p);
	u64 tag = path_tag(p);
	u32 offset = dlbf_rack_of(p, p->src), number = tag_field(tag, DLBF_PATH);
	struct dlbf_rack *rack = dlbf_rack_at(p, offset);
	struct dlbf_path *path = dlbf_path_at(p, offset, number);
	path->cost_seen = tag_field(tag, DLBF_COST);
	rack->unechoed |= 1ULL << number;
	if (path->cost_seen >= path->cost_echoed + DLBF_NEWS || path->cost_echoed >= path->cost_seen + DLBF_NEWS)
		rack->changed |= 1ULL << number;
	if (tag_field(tag, DLBF_FANOUT) > rack->fanout_seen)
		rack->fanout_seen = tag_field(tag, DLBF_FANOUT);
	if (p->kind == KIND_DATA)
		dlbf_filter_mark(p, offset, path->cost_seen);

	if (!tag_field(tag, DLBF_ECHO_COST))
		return 0;
	path = dlbf_path_at(p, offset, tag_field(tag, DLBF_ECHO_PATH));
	path->cost = tag_field(tag, DLBF_ECHO_COST);
	path->waiting_since = 0;
	rack->heard_at = p->now;
	rack->echoes++;
	return 0;
}

/* dlbf_is_silent reports whether the echoes from a rack have passed a path over for too long. */
INLINE int dlbf_is_silent(struct packet *p, const struct dlbf_rack *rack, const struct dlbf_path *path)
{
	return path->waiting_since && rack->heard_at > path->waiting_since + param(p, DLBF_SILENCE) &&
	       rack->echoes - path->echoes_then > 3U * rack->paths;
}
