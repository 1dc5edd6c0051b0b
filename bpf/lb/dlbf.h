/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* DLBF's switch half. The mechanism is this project's own; docs/systems/dlbf.md describes it.
 *
 * The source leaf fixes each packet's whole path. It shares a rack's traffic among the paths by fair queueing,
 * in inverse proportion to their costs. Taking the cheapest path instead would send every leaf to the same one
 * for as long as an echo takes.
 */
#pragma once

#include "dlbf_echo.h"
#include "dlbf_stream.h"
#include "ecmp.h"

/* dlbf_uplink returns the member of the leaf's group that a path starts with. Where there are more uplinks
 * than paths, each rack starts at another.
 */
INLINE u32 dlbf_uplink(struct packet *p, const struct dlbf_rack *rack, u32 number)
{
	u32 size = p->group_size, fanout = rack->fanout;
	if (!size || !fanout)
		return 0;
	return (number / fanout + (size > DLBF_PATHS ? rack_of(p, p->dst) * DLBF_PATHS : 0)) % size;
}

STAGE int dlbf_reset_path(struct packet *p, u32 offset, u32 number)
{
	STAGE_BEGIN(p);
	struct dlbf_path *path = dlbf_path_at(p, offset, number);
	path->start = path->waiting_since = path->bytes = path->cost = 0;
	path->port = next_hop(p, dlbf_uplink(p, dlbf_rack_at(p, offset), number));
	return 0;
}

STAGE int dlbf_renumber(struct packet *p, u32 offset, u32 fanout)
{
	STAGE_BEGIN(p);
	struct dlbf_rack *rack = dlbf_rack_at(p, offset);
	rack->shape++;
	rack->uplinks = p->group_size;
	rack->fanout = fanout;
	rack->paths = p->group_size * fanout < DLBF_PATHS ? p->group_size * fanout : DLBF_PATHS;
	for (u32 number = 0; number < DLBF_PATHS; number++)
		dlbf_reset_path(p, offset, number);
	return 0;
}

/* dlbf_fanout returns how many paths to keep behind each uplink. Packets from the rack show what the tiers above
 * offer. Until one comes, a third tier is taken to be as wide as the second.
 */
INLINE u32 dlbf_fanout(struct packet *p, const struct dlbf_rack *rack)
{
	u32 size = p->group_size, fanout = rack->fanout;
	if (!fanout)
		fanout = param(p, DLBF_HAS_THREE_TIERS) ? size : 1;
	if (fanout <= rack->fanout_seen)
		fanout = rack->fanout_seen + 1;
	if (size && fanout * size > DLBF_PATHS)
		fanout = size < DLBF_PATHS ? DLBF_PATHS / size : 1;
	return fanout;
}

/* dlbf_due returns when a path's next packet may start on the rack's clock. It prices the previous packet at the
 * present cost, so a path that has recovered is used again at once.
 */
STAGE u64 dlbf_due(struct packet *p, u32 offset, u32 number)
{
	STAGE_BEGIN(p);
	const struct dlbf_rack *rack = dlbf_rack_at(p, offset);
	const struct dlbf_path *path = dlbf_path_at(p, offset, number);
	const struct port *port = port_at(p, path->port);
	u64 local = dlbf_cost(p, port, dlbf_slowness(p, port));
	u64 remote = dlbf_is_silent(p, rack, path) ? DLBF_SILENT_COST : dlbf_decode(path->cost);
	u64 due = path->start + path->bytes * (local > remote ? local : remote);
	return due > rack->clock ? due : rack->clock;
}

/* The search for a path keeps its state here, since a STAGE returns only one number. Racks are numbered from 1,
 * which leaves it the room of rack 0.
 */
struct dlbf_search {
	u64 earliest, best_rank, best;
};

#define dlbf_search_of(p) AT(p, struct dlbf_search, after_flows(p, DLBF_STREAM_BYTES), 0)

/* dlbf_consider adds the uplink's queue to a path's turn, which evens out the traffic of different racks. It
 * counts a quarter of the tolerance at most: more would only move a standing queue to a later link.
 */
STAGE int dlbf_consider(struct packet *p, u32 offset, u32 number)
{
	STAGE_BEGIN(p);
	u32 paths = dlbf_rack_at(p, offset)->paths;
	if (number >= paths)
		number -= paths;
	struct dlbf_search *search = dlbf_search_of(p);
	const struct port *port = port_at(p, dlbf_path_at(p, offset, number)->port);
	u64 depth = port->depth, quarter = 1 << 30;
	if (depth * param(p, DLBF_PER_BYTE) > quarter)
		depth = quarter / param(p, DLBF_PER_BYTE);
	u64 due = dlbf_due(p, offset, number), rank = due + depth * dlbf_slowness(p, port);
	if (due < search->earliest)
		search->earliest = due;
	if (rank < search->best_rank) {
		search->best_rank = rank;
		search->best = number;
	}
	return 0;
}

STAGE u32 dlbf_choose(struct packet *p, u32 offset)
{
	STAGE_BEGIN(p);
	struct dlbf_rack *rack = dlbf_rack_at(p, offset);
	struct dlbf_search *search = dlbf_search_of(p);
	search->earliest = search->best_rank = ~0ULL;
	u32 first = below(draw(p, &node_of(p)->stream), rack->paths);
	for (u32 i = 0; i < DLBF_PATHS && i < rack->paths; i++)
		dlbf_consider(p, offset, first + i);
	rack->clock = search->earliest;
	return search->best;
}

/* dlbf_path_for keeps a stream on its path until its block ends, or the path goes silent. As a STAGE it would
 * make nine nested calls, and Linux 6.1 allows eight.
 */
INLINE u32 dlbf_path_for(struct packet *p, u32 offset, u32 stream_offset)
{
	if (!stream_offset)
		return dlbf_choose(p, offset);
	const struct dlbf_rack *rack = dlbf_rack_at(p, offset);
	struct dlbf_stream *stream = dlbf_stream_at(p, stream_offset);
	if (!stream->block_left || stream->shape != (u16)rack->shape ||
	    dlbf_is_silent(p, rack, dlbf_path_at(p, offset, stream->path))) {
		stream->path = dlbf_choose(p, offset);
		stream->block_left = param(p, DLBF_BLOCK);
	}
	stream->block_left--;
	return stream->path;
}

/* dlbf_take counts the packet against a path's share, and starts the wait for its echo. */
STAGE int dlbf_take(struct packet *p, u32 offset, u32 number)
{
	STAGE_BEGIN(p);
	struct dlbf_path *path = dlbf_path_at(p, offset, number);
	path->start = dlbf_due(p, offset, number);
	path->bytes = p->charge;
	if (!path->waiting_since) {
		path->waiting_since = p->now | 1;
		path->echoes_then = dlbf_rack_at(p, offset)->echoes;
	}
	return 0;
}

STAGE u32 dlbf_enter(struct packet *p)
{
	STAGE_BEGIN(p);
	u32 offset = dlbf_rack_of(p, p->dst);
	struct dlbf_rack *rack = dlbf_rack_at(p, offset);
	u32 fanout = dlbf_fanout(p, rack);
	if (rack->uplinks != p->group_size || rack->fanout != fanout)
		dlbf_renumber(p, offset, fanout);
	u32 stream = dlbf_stream_of(p), number = dlbf_path_for(p, offset, stream),
	    member = dlbf_uplink(p, rack, number);
	/* Rerouting can also swap one uplink for another. */
	if (dlbf_path_at(p, offset, number)->port != next_hop(p, member))
		dlbf_renumber(p, offset, fanout);
	dlbf_take(p, offset, number);
	u64 tag = dlbf_echo(p, offset) | dlbf_chain(p, stream, number, rack->shape);
	set_path_tag(p, with_field(with_field(tag, DLBF_PATH, number), DLBF_COST, 1));
	return member;
}

/* dlbf_cross keeps a packet on its path, and adds this link to its tag. */
STAGE u32 dlbf_cross(struct packet *p)
{
	STAGE_BEGIN(p);
	u64 tag = path_tag(p);
	u32 size = p->group_size, member = 0;
	if (size > 1) {
		u32 turn = mix(node_of(p)->hash_seed ^ ((u64)rack_of(p, p->src) << 32 | rack_of(p, p->dst))) >> 40;
		u32 fanout = size < DLBF_MOST_FANOUT ? size : DLBF_MOST_FANOUT;
		member = (tag_field(tag, DLBF_PATH) + turn) % size;
		if (fanout - 1 > tag_field(tag, DLBF_FANOUT))
			tag = with_field(tag, DLBF_FANOUT, fanout - 1);
	}
	const struct port *port = port_at(p, next_hop(p, member));
	u32 cost = dlbf_encode(p, dlbf_cost(p, port, dlbf_slowness(p, port)));
	set_path_tag(p, cost > tag_field(tag, DLBF_COST) ? with_field(tag, DLBF_COST, cost) : tag);
	return member;
}

STAGE u32 lb_dlbf(struct packet *p)
{
	STAGE_BEGIN(p);
	if (!to_host(p))
		return from_host(p) ? dlbf_enter(p) : has_path_tag(p) ? dlbf_cross(p) : lb_ecmp(p);
	if (from_host(p))
		set_path_tag(p, dlbf_chain(p, dlbf_stream_of(p), 0, 0));
	else if (has_path_tag(p))
		dlbf_learn(p);
	return lb_ecmp(p);
}
