/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The pipeline: a pure function of a frame's headers and one node's state. It calls no BPF helper. */
#pragma once

#include "admit.h"
#include "classify.h"
#include "faults.h"
#include "lb/policies.h"

INLINE void switch_frame(struct packet *p)
{
	if (!find_group(p)) {
		drop(p, DROP_NO_ROUTE);
		return;
	}
	u32 member = choose_member(p);
	if (p->verdict.action == ACTION_CONSUME)
		return;
	p->verdict.port = next_hop(p, member);
	classify(p);
	if (admit(p))
		report_refusal(p);
}

INLINE void pipeline(struct packet *p)
{
	const struct port *in = port_at(p, p->in_port);
	p->node = lab_of(p)->nodes + in->node * sizeof(struct node);
	p->verdict.port = NO_PORT;
	p->verdict.arrived = p->in_port;
	parse(p);
	if (in->fault_count && faults(p))
		return;
	if (p->kind == KIND_LINK)
		p->verdict.action = ACTION_LINK;
	else if (node_of(p)->is_switch)
		switch_frame(p);
	else
		p->verdict.action = ACTION_DELIVER;
}
