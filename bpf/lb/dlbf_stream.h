/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* DLBF's per-path sequence: each packet names the one that its stream last sent the same way. */
#pragma once

#include "dlbf_state.h"

#define dlbf_stream_at(p, stream) AT(p, struct dlbf_stream, stream, 0)

/* dlbf_stream_of returns the offset of the packet's stream, or 0 for a reply, which has no number of its own. */
STAGE u32 dlbf_stream_of(struct packet *p)
{
	STAGE_BEGIN(p);
	if (!is_forward(p))
		return 0;
	/* The port tells a new connection from an old one that had the same queue pair number. */
	u32 found = find_slot(p, mix(stream_hash(p) + p->src_port), DLBF_STREAM_BYTES, 1),
	    offset = found & ~SLOT_IS_NEW;
	struct dlbf_stream *stream = dlbf_stream_at(p, offset);
	if (found & SLOT_IS_NEW)
		*stream = (struct dlbf_stream){.slot = stream->slot, .highest = p->psn - 1};
	stream->slot.seen_at = p->now;
	return offset;
}

/* Only within a message is the PSN before a packet's sure to be a packet: READs leave gaps between messages. */
INLINE int continues_message(const struct packet *p)
{
	const u32 middle_or_last =
		7 << (OP_SEND_FIRST + 1) | 7 << (OP_WRITE_FIRST + 1) | 3 << (OP_READ_RESPONSE_FIRST + 1);
	return p->opcode < 32 && middle_or_last >> p->opcode & 1;
}

/* dlbf_chain returns the tag's DLBF_BACK for a packet that takes a path. */
STAGE u32 dlbf_chain(struct packet *p, u32 offset, u32 number, u32 shape)
{
	STAGE_BEGIN(p);
	if (!offset)
		return 0;
	struct dlbf_stream *stream = dlbf_stream_at(p, offset);
	if (stream->shape != (u16)shape)
		stream->used = 0;
	u16 *latest = AT(p, u16, offset + sizeof(struct dlbf_stream), number);
	u64 bit = 1ULL << number % DLBF_PATHS;
	s32 back = stream->used & bit ? (short)(p->psn - *latest) : 0, ahead = (short)(p->psn - stream->highest);
	*latest = p->psn;
	stream->used |= bit;
	stream->shape = shape;
	if (ahead > 0)
		stream->highest = p->psn;
	/* A packet that the host's link lost is on no path, so its successor names it. */
	if (ahead > 1 && continues_message(p))
		return 1;
	return back < -DLBF_MOST_BACK || back > DLBF_MOST_BACK ? 0 : tag_field(back, DLBF_BACK);
}
