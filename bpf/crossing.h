/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the kernel's entry points share with Go, beyond the pipeline's state. */
#pragma once

#include "state.h"

/* The frame that a lane has sent and waits for. Each lane has one at a time, and a live lab has one lane. */
struct crossing {
	struct hop hop;
	port_id port; /* where it arrives next, or NO_PORT */
	u32 length;
	u32 verdict_flags; /* gathered on unshaped links */
	u32 unused;
	u64 sleeping;        /* the loop must be woken to read the ring */
	u64 origin;          /* the monotonic clock's reading at the lab's time 0 */
	u64 unused_lines[9]; /* the next lane is another thread's */
};

enum wire_flags {
	WIRE_UNSHAPED = 1,
	WIRE_OUTSIDE = 2,
	WIRE_CAPTURED = 4,
};

/* The link direction that ends at a port, as far as the loop cannot see it. */
struct wire {
	enum wire_flags flags;
	u32 unused;
	tally frames, bytes; /* all that crossed it, if it is unshaped */
	tally marks;
	/* The rest counts only what the hosts' kernels sent. */
	tally sent, arrived;
	tally drops[DROP_REASONS];
};

enum record_kind {
	RECORD_DECIDED,  /* the verdict on the loop's frame */
	RECORD_DEPARTED, /* a host's kernel sent the frame onto a shaped link */
	RECORD_ARRIVED,  /* such a frame has left the unshaped links */
	RECORD_CAPTURED, /* a frame reached or left a node over an unshaped link */
};

/* In the ring buffer, followed by verdict.length bytes of frame. */
struct record {
	enum record_kind kind;
	u32 sequence;
	picoseconds now;
	struct verdict verdict;
};
