/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* CONGA: the source leaf gives each flowlet the uplink whose path to the destination leaf is least loaded.
 * Packets gather their path's greatest load, and packets the other way bring it back. Higher tiers use ECMP.
 *
 * A leaf's table has the flowlets and then a conga_rack for each rack. Every switch's ends with a conga_meter
 * for each port, counted from the end.
 */
#pragma once

#include "../rewrite.h"
#include "letflow.h"

enum conga_param {
	CONGA_PERIOD = TABLE_PARAMS,
	CONGA_ALPHA,
	CONGA_LEVELS,
	CONGA_AGEING,
	CONGA_NS3
};

#define CONGA_UPLINKS 64
#define CONGA_NS3_SAMPLES 4
#define CONGA_MOST_LOAD 255

/* The tag's fields have 8 bits each. An uplink is given plus one, so that 0 is none. */
enum conga_field {
	CONGA_UPLINK = 0,
	CONGA_LOAD = 8,
	CONGA_ECHO_UPLINK = 16,
	CONGA_ECHO_LOAD = 24
};

/* The discounting rate estimator. */
struct conga_meter {
	u64 bytes, period;
};

/* Two arrays of CONGA_UPLINKS reports follow it: the paths to that rack, and the paths from it.
 * A report is a time whose lowest 8 bits are the load.
 */
struct conga_rack {
	u32 uplinks, echo_next;
};

enum conga_size {
	CONGA_RACK_BYTES = sizeof(struct conga_rack) + 2 * CONGA_UPLINKS * sizeof(u64),
	CONGA_METER_BYTES = sizeof(struct conga_meter)
};

INLINE u32 conga_rack_of(struct packet *p, u32 address)
{
	return after_flows(p, sizeof(struct flowlet)) + rack_of(p, address) * CONGA_RACK_BYTES;
}

#define conga_to(p, rack, uplink) AT(p, u64, (rack) + sizeof(struct conga_rack), (uplink) % CONGA_UPLINKS)
#define conga_from(p, rack, uplink)                                                                                    \
	AT(p, u64, (rack) + sizeof(struct conga_rack), CONGA_UPLINKS + (uplink) % CONGA_UPLINKS)

INLINE u64 conga_report(struct packet *p, u32 load)
{
	return (p->now & ~(u64)CONGA_MOST_LOAD) | load;
}

INLINE u32 conga_reported(struct packet *p, u64 report)
{
	return p->now > report + param(p, CONGA_AGEING) ? 0 : report & CONGA_MOST_LOAD;
}

/* conga_decay multiplies by (1 - alpha) for each period. */
STAGE u64 conga_decay(struct packet *p, u64 bytes, u64 periods)
{
	STAGE_BEGIN(p);
	u64 factor = ONE_Q16 - param(p, CONGA_ALPHA);
	for (u32 bit = 0; bit < 16 && periods; bit++, periods >>= 1) {
		bytes = bytes * (ONE_Q16 - (periods & 1) * (ONE_Q16 - factor)) / ONE_Q16;
		factor = factor * factor / ONE_Q16;
	}
	return periods ? 0 : bytes;
}

/* conga_load adds bytes to the meter of a member's port, and returns the port's load. */
STAGE u32 conga_load(struct packet *p, u32 member, u32 bytes)
{
	STAGE_BEGIN(p);
	const struct port *port = port_at(p, next_hop(p, member));
	const struct node *node = node_of(p);
	struct conga_meter *meter =
		AT(p, struct conga_meter, node->policy_table + node->policy_bytes, -1 - port->index);
	u64 period = p->now / (param(p, CONGA_PERIOD) | 1);
	if (period != meter->period)
		meter->bytes = conga_decay(p, meter->bytes, period - meter->period);
	meter->period = period;
	meter->bytes += bytes;
	u64 per_period = port->megabits * (param(p, CONGA_PERIOD) / 1000) / 8000;
	u64 load = meter->bytes * param(p, CONGA_ALPHA) / ONE_Q16 * param(p, CONGA_LEVELS) / (per_period + 1);
	return load < CONGA_MOST_LOAD ? load : CONGA_MOST_LOAD;
}

/* conga_rank orders by load, then by chance. Its low 16 bits are the member. */
STAGE u64 conga_rank(struct packet *p, u32 rack, u32 member, u64 random)
{
	STAGE_BEGIN(p);
	if (member >= p->group_size)
		member -= p->group_size;
	u64 local = conga_load(p, member, 0), remote = conga_reported(p, *conga_to(p, rack, member));
	return (local > remote ? local : remote) << 32 | (mix(random + member) & 0xffff0000) | member;
}

INLINE u32 conga_best(struct packet *p, u32 rack)
{
	u64 random = draw(p, &node_of(p)->stream), best = ~0ULL;
	u32 count = p->group_size, first = below(random, count);
	if (param(p, CONGA_NS3) && count > CONGA_NS3_SAMPLES) {
		/* ConWeave's window does not wrap, so it favours the uplinks in the middle. */
		first = below(random, count - CONGA_NS3_SAMPLES + 1);
		count = CONGA_NS3_SAMPLES;
	}
	for (u32 i = 0; i < CONGA_UPLINKS && i < count; i++) {
		u64 rank = conga_rank(p, rack, first + i, random);
		if (rank < best)
			best = rank;
	}
	return best & 0xffff;
}

/* conga_echo returns the fields that report on one path from a rack. The paths take turns. */
INLINE u64 conga_echo(struct packet *p, u32 offset)
{
	struct conga_rack *rack = AT(p, struct conga_rack, offset, 0);
	if (!rack->uplinks)
		return 0;
	u32 uplink = rack->echo_next < rack->uplinks ? rack->echo_next : 0;
	rack->echo_next = uplink + 1;
	return (u64)(uplink + 1) << CONGA_ECHO_UPLINK | (u64)conga_reported(p, *conga_from(p, offset, uplink))
								<< CONGA_ECHO_LOAD;
}

STAGE u32 conga_enter(struct packet *p)
{
	STAGE_BEGIN(p);
	u32 rack = conga_rack_of(p, p->dst);
	if (!is_forward(p)) {
		set_path_tag(p, conga_echo(p, rack));
		return lb_ecmp(p);
	}
	u32 found = flowlet_of(p);
	struct flowlet *flowlet = AT(p, struct flowlet, found & ~SLOT_IS_NEW, 0);
	if (found & SLOT_IS_NEW)
		start_flowlet(p, flowlet, conga_best(p, rack));
	u32 member = flowlet->member;
	set_path_tag(p, conga_echo(p, rack) | conga_load(p, member, p->charge) << CONGA_LOAD |
				(member % CONGA_UPLINKS + 1));
	return member;
}

STAGE int conga_leave(struct packet *p)
{
	STAGE_BEGIN(p);
	u64 tag = path_tag(p);
	u32 offset = conga_rack_of(p, p->src), uplink = tag_field(tag, CONGA_UPLINK, 8),
	    echoed = tag_field(tag, CONGA_ECHO_UPLINK, 8);
	struct conga_rack *rack = AT(p, struct conga_rack, offset, 0);
	if (uplink)
		*conga_from(p, offset, uplink - 1) = conga_report(p, tag_field(tag, CONGA_LOAD, 8));
	if (uplink > rack->uplinks)
		rack->uplinks = uplink;
	if (echoed)
		*conga_to(p, offset, echoed - 1) = conga_report(p, tag_field(tag, CONGA_ECHO_LOAD, 8));
	/* A NIC would read the tag as DLBF's. */
	set_path_tag(p, 0);
	return 0;
}

STAGE u32 lb_conga(struct packet *p)
{
	STAGE_BEGIN(p);
	if (!is_forward(p) && param(p, CONGA_NS3))
		return lb_ecmp(p);
	if (from_host(p))
		return to_host(p) ? lb_ecmp(p) : conga_enter(p);
	u32 member = lb_ecmp(p);
	if (!has_path_tag(p))
		return member;
	if (to_host(p)) {
		conga_leave(p);
	} else if (is_forward(p)) {
		u32 load = conga_load(p, member, p->charge);
		if (load > tag_field(path_tag(p), CONGA_LOAD, 8))
			set_path_tag(p, with_field(path_tag(p), CONGA_LOAD, 8, load));
	}
	return member;
}
