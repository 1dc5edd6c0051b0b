/* The queue pairs and queues that an id looks after. */
#include "cm.h"

struct ibv_ah_attr path_to_peer(const struct id *id)
{
	const struct cm_link *link = &id->link;

	return (struct ibv_ah_attr){
		.grh = {gid_of(link->peer), link->flow_label, .hop_limit = 64, .traffic_class = link->traffic_class},
		.is_global = 1,
		.port_num = PORT,
	};
}

static int datagram_attributes(const struct id *id, struct ibv_qp_attr *attr)
{
	attr->qkey = id->link.qkey;
	if (attr->qp_state == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY;
	return attr->qp_state == IBV_QPS_RTS ? IBV_QP_SQ_PSN : 0;
}

static int connected_attributes(const struct id *id, struct ibv_qp_attr *attr)
{
	const struct cm_link *link = &id->link;

	if (attr->qp_state == IBV_QPS_INIT) {
		if (id->has_peer_qp)
			attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
		if (id->has_peer_qp && id->responder_resources)
			attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
	}
	if (attr->qp_state == IBV_QPS_RTR) {
		attr->ah_attr = path_to_peer(id);
		attr->path_mtu = mtu_code(link->mtu);
		attr->dest_qp_num = link->theirs.qp;
		attr->rq_psn = link->receive_psn;
		attr->max_dest_rd_atomic = id->responder_resources;
		return IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
		       IBV_QP_MIN_RNR_TIMER;
	}
	attr->sq_psn = link->send_psn;
	attr->timeout = id->has_ack_timeout ? id->ack_timeout : link->ack_timeout;
	attr->retry_cnt = link->retries;
	attr->rnr_retry = link->theirs.rnr_retries;
	attr->max_rd_atomic = id->initiator_depth;
	return IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
}

int rdma_init_qp_attr(struct rdma_cm_id *public, struct ibv_qp_attr *attr, int *mask)
{
	const struct id *id = (struct id *)public;
	enum ibv_qp_state state = attr->qp_state;
	bool datagram = public->qp_type == IBV_QPT_UD;

	if (!public->verbs || state < IBV_QPS_INIT || state > IBV_QPS_RTS ||
	    (!datagram && state != IBV_QPS_INIT && !id->has_peer_qp))
		return as_minus_one(EINVAL);
	*attr = (struct ibv_qp_attr){.qp_state = state, .port_num = PORT};
	*mask = IBV_QP_STATE | (datagram ? datagram_attributes(id, attr) : connected_attributes(id, attr));
	return 0;
}

int move_qp(struct id *id, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = {.qp_state = state};
	int mask = IBV_QP_STATE;

	if (!id->public.qp)
		return 0;
	if (state != IBV_QPS_ERR && rdma_init_qp_attr(&id->public, &attr, &mask))
		return errno;
	return ibv_modify_qp(id->public.qp, &attr, mask);
}

/* It starts with INIT again, since the peer's rights are known only now. */
int ready_qp(struct id *id)
{
	return move_qp(id, IBV_QPS_INIT) ?: move_qp(id, IBV_QPS_RTR) ?: move_qp(id, IBV_QPS_RTS);
}

static bool make_cq(struct rdma_cm_id *id, uint32_t depth, struct ibv_comp_channel **channel, struct ibv_cq **cq)
{
	if (!*channel)
		*channel = ibv_create_comp_channel(id->verbs);
	if (*channel && !*cq)
		*cq = ibv_create_cq(id->verbs, depth ?: 1, id, *channel, 0);
	return *cq;
}

static void destroy_cq(struct ibv_comp_channel **channel, struct ibv_cq **cq)
{
	if (*cq)
		ibv_destroy_cq(*cq);
	if (*channel)
		ibv_destroy_comp_channel(*channel);
	*cq = NULL;
	*channel = NULL;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
	if (id->qp)
		ibv_destroy_qp(id->qp);
	id->qp = NULL;
	destroy_cq(&id->send_cq_channel, &id->send_cq);
	destroy_cq(&id->recv_cq_channel, &id->recv_cq);
}

static int make_qp(struct id *id, struct ibv_qp_init_attr_ex *attr)
{
	struct rdma_cm_id *public = &id->public;
	struct ibv_qp_init_attr_ex full = {0};
	struct ibv_srq_attr shared = {attr->cap.max_recv_wr};

	/* A program built long ago has a shorter structure, and says so by its mask. */
	memcpy(&full, attr, attr->comp_mask & ~IBV_QP_INIT_ATTR_PD ? sizeof(full) : offsetof(__typeof__(full), xrcd));
	if (!(full.comp_mask & IBV_QP_INIT_ATTR_PD) || !full.pd)
		full.pd = public->pd ?: default_pd(public->verbs);
	full.comp_mask |= IBV_QP_INIT_ATTR_PD;
	full.srq = full.srq ?: public->srq;
	if (!full.pd || full.pd->context != public->verbs)
		return EINVAL;
	if ((full.srq && ibv_query_srq(full.srq, &shared)) ||
	    (!full.send_cq && !make_cq(public, full.cap.max_send_wr, &public->send_cq_channel, &public->send_cq)) ||
	    (!full.recv_cq && !make_cq(public, shared.max_wr, &public->recv_cq_channel, &public->recv_cq)))
		return errno;
	full.send_cq = full.send_cq ?: public->send_cq;
	full.recv_cq = full.recv_cq ?: public->recv_cq;
	if (!(public->qp = create_qp_ex(public->verbs, &full)))
		return errno;
	public->pd = full.pd;
	memcpy(attr, &full, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	return public->qp_type == IBV_QPT_UD ? ready_qp(id) : move_qp(id, IBV_QPS_INIT);
}

int rdma_create_qp_ex(struct rdma_cm_id *id, struct ibv_qp_init_attr_ex *attr)
{
	if (!id->verbs || id->qp)
		return as_minus_one(EINVAL);
	int error = make_qp((struct id *)id, attr);
	if (error)
		rdma_destroy_qp(id);
	return as_minus_one(error);
}

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	const size_t common = offsetof(struct ibv_qp_init_attr_ex, comp_mask);
	struct ibv_qp_init_attr_ex extended = {.comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd};

	memcpy(&extended, attr, common);
	int result = rdma_create_qp_ex(id, &extended);
	memcpy(attr, &extended, common);
	return result;
}

int rdma_create_srq(struct rdma_cm_id *id, struct ibv_pd *given, struct ibv_srq_init_attr *attr)
{
	struct ibv_pd *pd = given ?: id->pd ?: default_pd(id->verbs);

	if (id->srq || !pd || pd->context != id->verbs)
		return as_minus_one(EINVAL);
	if (!(id->srq = ibv_create_srq(pd, attr)))
		return -1;
	id->pd = id->pd ?: pd;
	return 0;
}

int rdma_create_srq_ex(struct rdma_cm_id *id, struct ibv_srq_init_attr_ex *attr)
{
	if (attr->comp_mask & ~(IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_TYPE) ||
	    (attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE && attr->srq_type != IBV_SRQT_BASIC))
		return as_minus_one(EOPNOTSUPP);
	return rdma_create_srq(id, attr->comp_mask & IBV_SRQ_INIT_ATTR_PD ? attr->pd : NULL, (void *)attr);
}

void rdma_destroy_srq(struct rdma_cm_id *id)
{
	if (id->srq)
		ibv_destroy_srq(id->srq);
	id->srq = NULL;
}
