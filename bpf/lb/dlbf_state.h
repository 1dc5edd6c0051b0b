/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* DLBF's tag, its tables and its measure of a link.
 *
 * Only leaves have a table: the streams, and then for each rack a dlbf_rack and its paths.
 */
#pragma once

#include "../rewrite.h"
#include "table.h"

enum dlbf_param {
	DLBF_HOST_MEGABITS = TABLE_PARAMS,
	DLBF_PER_BYTE,
	DLBF_SILENCE,
	DLBF_HAS_THREE_TIERS,
	DLBF_BLOCK,
	DLBF_FILTERS_MARKS
};

#define DLBF_PATHS 64
#define DLBF_MOST_FANOUT 8

/* The tag's fields, as a shift and a width. recovery/dlbf_receiver.go reads the first. */
#define DLBF_BACK 0, 11      /* signed: how many PSNs back the stream last took this path, or 0 */
#define DLBF_PATH 11, 6      /* the uplink times the fanout, plus the choice of the tiers above */
#define DLBF_COST 17, 7      /* the highest after the first link, encoded */
#define DLBF_FANOUT 24, 3    /* the most next hops above the leaf, less one */
#define DLBF_ECHO_PATH 27, 6 /* a path the other way, and its cost or 0 */
#define DLBF_ECHO_COST 33, 7

#define DLBF_MOST_BACK 1023

/* The cost of an idle link at the hosts' rate, and of a path that has gone silent. */
#define DLBF_UNIT 256
#define DLBF_SILENT_COST (256 * DLBF_UNIT)

/* The low 16 bits of its latest PSN on each path follow it. */
struct dlbf_stream {
	struct slot slot;
	u64 used; /* a bit for each path */
	u16 shape, highest, path, block_left;
};

struct dlbf_rack {
	/* Towards the rack. */
	u64 clock; /* of the fair queueing among paths, in bytes times cost */
	u64 heard_at;
	u32 echoes;
	u32 shape; /* changes when the paths' numbers change their meaning */
	u16 uplinks, fanout, paths;
	/* From the rack. */
	u8 fanout_seen, echo_next;
	u64 unechoed, changed; /* a bit for each path */
	u32 echo_turn;
	u32 usual_cost; /* the moving average of its packets' encoded costs, times DLBF_AVERAGED */
};

struct dlbf_path {
	/* Towards the rack: the latest packet's start on the clock, and its length. */
	u64 start;
	/* The first packet since the last echo: when it left, or 0, and the rack's echoes by then. */
	u64 waiting_since;
	u32 echoes_then;
	u32 port;
	u16 bytes;
	u8 cost;
	/* From the rack. */
	u8 cost_seen, cost_echoed;
};

enum dlbf_size {
	DLBF_STREAM_BYTES = sizeof(struct dlbf_stream) + DLBF_PATHS * sizeof(u16),
	DLBF_RACK_BYTES = sizeof(struct dlbf_rack) + DLBF_PATHS * sizeof(struct dlbf_path)
};

#define dlbf_rack_at(p, rack) AT(p, struct dlbf_rack, rack, 0)
#define dlbf_path_at(p, rack, path) AT(p, struct dlbf_path, (rack) + sizeof(struct dlbf_rack), path)

INLINE u32 dlbf_rack_of(struct packet *p, u32 address)
{
	return after_flows(p, DLBF_STREAM_BYTES) + rack_of(p, address) * DLBF_RACK_BYTES;
}

/* dlbf_slowness is the cost of a port with an empty queue. */
INLINE u64 dlbf_slowness(struct packet *p, const struct port *port)
{
	u32 host = param(p, DLBF_HOST_MEGABITS);
	if (port->megabits == host || !port->megabits)
		return DLBF_UNIT;
	u64 slowness = (u64)host * DLBF_UNIT / port->megabits + 1;
	return slowness < DLBF_SILENT_COST ? slowness : DLBF_SILENT_COST;
}

/* dlbf_cost is slowness x (1 + queueing delay / tolerance). DLBF_PER_BYTE is 2^32 over the bytes that a host
 * sends in that tolerance.
 */
INLINE u64 dlbf_cost(struct packet *p, const struct port *port, u64 slowness)
{
	u64 waiting = (port->depth * param(p, DLBF_PER_BYTE) >> 16) * slowness >> 16;
	u64 cost = slowness + waiting * slowness / DLBF_UNIT;
	return cost < DLBF_SILENT_COST ? cost : DLBF_SILENT_COST;
}

/* A cost travels as 4 bits of exponent and 3 of mantissa. It is rounded down, so a short queue is no news. */
STAGE u32 dlbf_encode(struct packet *p, u64 cost)
{
	STAGE_BEGIN(p);
	u32 exponent = 0;
	for (; exponent < 15 && cost >= 16; exponent++)
		cost >>= 1;
	return cost > 8 || exponent ? exponent << 3 | (cost & 7) : 1;
}

INLINE u64 dlbf_decode(u32 code)
{
	return code ? (u64)(8 | (code & 7)) << (code >> 3 & 15) : 0;
}
