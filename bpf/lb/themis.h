/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Themis: packets are sprayed by PSN, so the destination leaf can tell which of a NIC's NAKs are only reordering.
 *
 * The tag is the number of paths: two PSNs that are equal modulo that number took the same one.
 * A leaf's table has the streams, and then for each rack the most next hops that it has had.
 */
#pragma once

#include "../admit.h"
#include "ecmp.h"
#include "table.h"

#define THEMIS_RING 256
#define THEMIS_MOST_PATHS 1024
#define THEMIS_NONE 0xffffffffU

/* A ring of the low 16 bits of the PSNs sent to the host follows it. */
struct themis_stream {
	struct slot slot;
	u32 qpn, paths;
	u32 pushed, popped;
	u32 blocked_psn, blocked_qpn; /* of the NAK that the NIC will not send again, or THEMIS_NONE */
};

enum themis_size {
	THEMIS_ENTRY_BYTES = sizeof(struct themis_stream) + THEMIS_RING * sizeof(u16),
	THEMIS_RACK_BYTES = sizeof(u32)
};

#define themis_ring(p, offset, i) AT(p, u16, (offset) + sizeof(struct themis_stream), (i) % THEMIS_RING)

/* A NAK does not name the queue pair that the data went to, but it has the data's source port. */
INLINE u64 themis_key(struct packet *p, u32 sender, u32 receiver)
{
	return mix(mix(node_of(p)->hash_seed ^ ((u64)sender << 32 | receiver)) + p->src_port);
}

INLINE int themis_follows(u32 psn, u32 missing, u32 paths)
{
	return psn_after(psn, missing) > 0 && paths && psn % paths == missing % paths;
}

/* themis_record notes a packet for the host, and sends the blocked NAK if the packet shows that it was right. */
STAGE int themis_record(struct packet *p, u32 paths)
{
	STAGE_BEGIN(p);
	u32 found = find_slot(p, themis_key(p, p->src, p->dst), THEMIS_ENTRY_BYTES, 1), offset = found & ~SLOT_IS_NEW;
	struct themis_stream *s = AT(p, struct themis_stream, offset, 0);
	if (found & SLOT_IS_NEW || s->qpn != p->qpn) {
		if (!(found & SLOT_IS_NEW) && p->now - s->slot.seen_at <= param(p, TABLE_IDLE))
			COUNT(node_of(p)->collisions);
		*s = (struct themis_stream){.slot = s->slot, .qpn = p->qpn, .blocked_psn = THEMIS_NONE};
	}
	s->slot.seen_at = p->now;
	s->paths = paths;
	*themis_ring(p, offset, s->pushed++) = p->psn;
	if (s->blocked_psn == THEMIS_NONE)
		return 0;
	if (themis_follows(p->psn, s->blocked_psn, paths)) {
		reply(p, OP_ACK, SYNDROME_SEQUENCE_NAK, s->blocked_qpn, s->blocked_psn);
		s->blocked_psn = THEMIS_NONE;
	} else if (p->psn == s->blocked_psn) {
		s->blocked_psn = THEMIS_NONE;
	}
	return 0;
}

/* What the ring shows of the packet that a NAK asks for. */
enum themis_finding {
	THEMIS_TRIGGERED = 1,
	THEMIS_UNDER_WAY = 2,
	THEMIS_OVERTAKEN = 4
};

/* themis_inspect adds the packet that was sent so many packets ago to the findings. */
STAGE u32 themis_inspect(struct packet *p, u32 offset, u32 age, u32 findings)
{
	STAGE_BEGIN(p);
	struct themis_stream *s = AT(p, struct themis_stream, offset, 0);
	if (age > s->pushed)
		return findings;
	u32 at = s->pushed - age;
	s32 ahead = (short)(*themis_ring(p, offset, at) - p->psn);
	if (themis_follows((p->psn + ahead) & 0xffffff, p->psn, s->paths))
		findings |= THEMIS_OVERTAKEN;
	if ((s32)(at - s->popped) < 0)
		return findings;
	/* The packet is under way only if it left after the one that drew the NAK. Otherwise the last link lost it. */
	if (ahead == 0 && findings & THEMIS_TRIGGERED) {
		s->popped = at;
		return findings | THEMIS_UNDER_WAY;
	}
	return ahead > 0 ? findings | THEMIS_TRIGGERED : findings;
}

STAGE int themis_filter(struct packet *p)
{
	STAGE_BEGIN(p);
	u32 offset = find_slot(p, themis_key(p, p->dst, p->src), THEMIS_ENTRY_BYTES, 0), findings = 0;
	if (!offset)
		return 0;
	for (u32 age = THEMIS_RING; age > 0; age--)
		findings = themis_inspect(p, offset, age, findings);
	struct themis_stream *s = AT(p, struct themis_stream, offset, 0);
	s->blocked_psn = THEMIS_NONE;
	if (!(findings & THEMIS_UNDER_WAY)) {
		if (findings & THEMIS_OVERTAKEN || s->paths <= 1)
			return 0;
		s->blocked_psn = p->psn;
		s->blocked_qpn = p->qpn;
	}
	p->verdict.action = ACTION_CONSUME;
	return 0;
}

/* themis_has_failure reports whether the leaf has lost a next hop towards the packet's rack. */
INLINE int themis_has_failure(struct packet *p)
{
	u32 *most = AT(p, u32, after_flows(p, THEMIS_ENTRY_BYTES), rack_of(p, p->dst));
	if (p->group_size > *most)
		*most = p->group_size;
	return p->group_size < *most;
}

/* themis_spray takes the next digit of the PSN. Paths of 0 keep a stream on its ECMP path. */
STAGE u32 themis_spray(struct packet *p, u32 paths)
{
	STAGE_BEGIN(p);
	u32 size = p->group_size, base = lb_ecmp(p);
	if (!paths || !size || paths * size > THEMIS_MOST_PATHS) {
		set_path_tag(p, paths);
		return base;
	}
	set_path_tag(p, paths * size);
	return (p->psn / paths + base) % size;
}

STAGE u32 lb_themis(struct packet *p)
{
	STAGE_BEGIN(p);
	int enters = from_host(p), leaves = to_host(p);
	if (p->kind == KIND_NAK && enters && !leaves && ip_header(p)[AFTER_BTH] == SYNDROME_SEQUENCE_NAK)
		themis_filter(p);
	/* A requester asks again for a missing response without a NAK, so responses must stay in order. */
	if (!is_forward(p) || is_read_response(p) || (enters && leaves))
		return lb_ecmp(p);
	if (enters)
		return themis_spray(p, !themis_has_failure(p));
	u32 paths = has_path_tag(p) ? path_tag(p) : 0;
	if (!leaves)
		return themis_spray(p, paths);
	u32 member = lb_ecmp(p);
	p->verdict.port = next_hop(p, member);
	if (fits(p))
		themis_record(p, paths ? paths : 1);
	/* A NIC would read the tag as DLBF's. */
	set_path_tag(p, 0);
	return member;
}
