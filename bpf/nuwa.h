/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* NüWa's switch mode: finds the packets whose loss would end in a timeout, from standard headers alone. */
#pragma once

#include "rewrite.h"
#include "route.h"

enum nuwa_param {
	NUWA_SETS,
	NUWA_EXPIRY,
	NUWA_ACK_REQUESTS,
	NUWA_WATCH_PSNS
};

#define nuwa_param(p, i) (lab_of(p)->classifier_params[i])

enum loss_flags {
	LOSS_PENDING = 1,
	LOSS_WATCHED = 2,
	LOSS_MESSAGE_OPEN = 4
};

struct loss_entry {
	u64 key, seen_at, lost_at;
	u32 lost_psn;          /* the lowest that this switch dropped, with LOSS_PENDING */
	u32 previous, highest; /* with LOSS_WATCHED */
	u32 flags;
};

enum nuwa_size {
	NUWA_WAYS = 4,
	NUWA_ENTRY_BYTES = sizeof(struct loss_entry)
};

/* A bit for each RC opcode that ends a message: the LAST and ONLY packets. */
#define LAST_OPCODES 0x00c18f3cU

INLINE int ends_message(const struct packet *p)
{
	return p->opcode < 32 && LAST_OPCODES >> p->opcode & 1;
}

INLINE int opens_message(const struct packet *p)
{
	return p->opcode == OP_SEND_FIRST || p->opcode == OP_WRITE_FIRST || p->opcode == OP_READ_RESPONSE_FIRST;
}

/* loss_entry_of returns the offset of the stream's entry. If it has none, it returns 0, or with create takes
 * the way that was used longest ago.
 */
STAGE u32 loss_entry_of(struct packet *p, int create)
{
	STAGE_BEGIN(p);
	struct node *node = node_of(p);
	u64 key = stream_hash(p), expiry = nuwa_param(p, NUWA_EXPIRY), oldest_at = ~0ULL;
	u32 set = node->classifier_table + below(key, nuwa_param(p, NUWA_SETS)) * NUWA_WAYS * NUWA_ENTRY_BYTES;
	u32 oldest = set;
	for (u32 way = 0; way < NUWA_WAYS; way++) {
		u32 offset = set + way * sizeof(struct loss_entry);
		struct loss_entry *e = AT(p, struct loss_entry, offset, 0);
		if (e->key == key) {
			if (p->now - e->lost_at > expiry)
				e->flags &= ~LOSS_PENDING;
			e->seen_at = p->now;
			return offset;
		}
		if (e->seen_at < oldest_at || !e->key) {
			oldest_at = e->key ? e->seen_at : 0;
			oldest = offset;
		}
	}
	if (!create)
		return 0;
	struct loss_entry *e = AT(p, struct loss_entry, oldest, 0);
	if (e->flags & (LOSS_PENDING | LOSS_MESSAGE_OPEN) && p->now - e->seen_at <= expiry)
		COUNT(node->collisions);
	*e = (struct loss_entry){.key = key, .seen_at = p->now};
	return oldest;
}

/* starts_resend watches the PSNs where a stream enters the fabric, since the resend may meet a full queue at
 * another switch than the first loss did. A step back is the start of a go-back-N round, a selective resend
 * or a probe.
 */
INLINE int starts_resend(const struct packet *p, struct loss_entry *e)
{
	int watched = e->flags & LOSS_WATCHED, is_new = !watched || psn_after(p->psn, e->highest) > 0;
	/* A stream first seen in mid-message lost its entry, so nothing is known of it. */
	int starts = watched ? !is_new && psn_after(p->psn, e->previous) != 1 : !opens_message(p);
	if (is_new)
		e->highest = p->psn;
	e->previous = p->psn;
	e->flags = (e->flags & ~LOSS_MESSAGE_OPEN) | LOSS_WATCHED | (ends_message(p) ? 0 : LOSS_MESSAGE_OPEN);
	return starts;
}

STAGE int is_resend(struct packet *p)
{
	STAGE_BEGIN(p);
	int watching = nuwa_param(p, NUWA_WATCH_PSNS) && from_host(p);
	u32 offset = loss_entry_of(p, watching);
	if (!offset)
		return 0;
	struct loss_entry *e = AT(p, struct loss_entry, offset, 0);
	int resend = watching && starts_resend(p, e);
	if (e->flags & LOSS_PENDING && e->lost_psn == p->psn) {
		e->flags &= ~LOSS_PENDING;
		return 1;
	}
	return resend;
}

STAGE int nuwa_classify(struct packet *p)
{
	STAGE_BEGIN(p);
	if (!is_roce(p) || (p->opcode >= 32 && p->kind == KIND_DATA) || p->dscp == DSCP_TRIMMED)
		return 0;
	int important = p->kind != KIND_DATA || is_resend(p) || ends_message(p) ||
			(p->ack_request && nuwa_param(p, NUWA_ACK_REQUESTS));
	if (important && !(p->dscp & TAG_IMPORTANT)) {
		set_dscp(p, p->dscp | TAG_IMPORTANT);
		p->verdict.flags |= VERDICT_RETAGGED;
	}
	return 0;
}

STAGE int nuwa_refused(struct packet *p)
{
	STAGE_BEGIN(p);
	if (p->kind != KIND_DATA)
		return 0;
	struct loss_entry *e = AT(p, struct loss_entry, loss_entry_of(p, 1), 0);
	/* A round that began at another switch's loss may lose an earlier packet here than the last round did. */
	if (!(e->flags & LOSS_PENDING) || psn_after(p->psn, e->lost_psn) < 0) {
		e->flags |= LOSS_PENDING;
		e->lost_psn = p->psn;
		e->lost_at = p->now;
	}
	return 0;
}
