/* Event channels, and what librdmacm does for a program as events pass. */
#include <unistd.h>

#include "cm.h"

struct cm_event {
	struct rdma_cm_event public;
	/* The id that waits for this event's acknowledgement: for a connect request, the listener. */
	struct id *counted;
	uint8_t private_data[MAX_PRIVATE];
};

struct rdma_event_channel *rdma_create_event_channel(void)
{
	struct ibv_context *context = cm_context();

	if (!context)
		return NULL;
	struct event_channel *channel = malloc(sizeof(*channel));
	int fd;
	struct call call = {CREATE_CHANNEL, .take = &fd};
	int error = channel ? ask(context, &call) : ENOMEM;
	if (error) {
		free(channel);
		return fail_with(error);
	}
	*channel = (struct event_channel){{fd}, context, call.handle, 1};
	return &channel->public;
}

/* hold fails once the channel is gone. */
static bool hold(struct event_channel *channel)
{
	__auto_type holders = __atomic_load_n(&channel->holders, __ATOMIC_RELAXED);

	while (holders && !__atomic_compare_exchange_n(&channel->holders, &holders, holders + 1, true, __ATOMIC_ACQUIRE,
						       __ATOMIC_RELAXED))
		continue;
	return holders;
}

static void let_go(void *held)
{
	/* Its memory stays until the next one goes, for a thread that comes to wait on it too late. */
	static struct event_channel *last_gone;
	struct event_channel *channel = held;

	if (__atomic_sub_fetch(&channel->holders, 1, __ATOMIC_ACQ_REL))
		return;
	destroy(channel->context, channel->handle, NULL);
	close(channel->public.fd);
	free(__atomic_exchange_n(&last_gone, channel, __ATOMIC_ACQ_REL));
}

/* A thread that waits on the channel goes on waiting, as it does on the kernel's. rping relies on that. */
void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
	let_go(channel);
}

static void describe_peer(struct cm_event *out, const struct id *id, const struct event *event)
{
	const struct cm_offer *theirs = &event->link.theirs;
	const void *data = event->private_length ? out->private_data : NULL;

	memcpy(out->private_data, event->private_data, MAX_PRIVATE);
	if (id->public.qp_type == IBV_QPT_UD) {
		out->public.param.ud = (struct rdma_ud_param){data, event->private_length, path_to_peer(id), theirs->qp,
							      event->link.qkey};
		return;
	}
	out->public.param.conn = (struct rdma_conn_param){
		.private_data = data,
		.private_data_len = event->private_length,
		.responder_resources = theirs->initiator_depth,
		.initiator_depth = theirs->responder_resources,
		.flow_control = theirs->flow_control,
		.retry_count = event->link.retries,
		.rnr_retry_count = theirs->rnr_retries,
		.srq = theirs->shared_receives,
		.qp_num = theirs->qp,
	};
}

static void take_route(struct id *id, const struct cm_link *link)
{
	take_link(id, link);
	id->public.route.path_rec = &id->path;
	id->public.route.num_paths = 1;
}

static void take_peer(struct id *id, const struct cm_link *link)
{
	take_route(id, link);
	id->has_peer_qp = true;
	id->responder_resources = link->theirs.initiator_depth;
	id->initiator_depth = link->theirs.responder_resources;
}

/* A program that left its queue pair to us hears only that the connection is established. */
static void finish_connecting(struct id *id, struct rdma_cm_event *out)
{
	int error = ready_qp(id) ?: ask(id->context, &(struct call){CM_ESTABLISH, id->handle});

	out->event = error ? RDMA_CM_EVENT_CONNECT_ERROR : RDMA_CM_EVENT_ESTABLISHED;
	out->status = -error;
	if (error) {
		move_qp(id, IBV_QPS_ERR);
		rdma_reject(&id->public, NULL, 0);
	}
}

static void react(struct cm_event *out, const struct event *event, struct id *child)
{
	struct id *id = (struct id *)event->cookie;

	*out = (struct cm_event){{.id = &id->public, .event = event->kind, .status = event->status}, id};
	switch (event->kind) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		take_link(id, &event->link);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		take_route(id, &event->link);
		break;
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		init_id(child, id->public.channel, id->public.context, id->public.ps);
		child->handle = event->child;
		take_peer(child, &event->link);
		out->public.listen_id = &id->public;
		out->public.id = &child->public;
		id = child;
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		take_peer(id, &event->link);
		if (id->public.qp)
			finish_connecting(id, &out->public);
		break;
	case RDMA_CM_EVENT_REJECTED:
		move_qp(id, IBV_QPS_ERR);
		break;
	}
	describe_peer(out, id, event);
}

/* An event and the id that it may bring are allocated before the agent hands the event over, so none is lost. */
struct waiter {
	struct event_channel *channel;
	struct cm_event *event;
	struct id *child;
};

static void stop_waiting(void *argument)
{
	struct waiter *waiter = argument;

	free(waiter->event);
	free(waiter->child);
	let_go(waiter->channel);
}

static int receive_event(struct waiter *waiter, struct rdma_cm_event **out)
{
	struct event_channel *channel = waiter->channel;
	struct event event;

	if (!out || !waiter->event || !waiter->child)
		return out ? ENOMEM : EINVAL;
	int error = next_event(channel->context, channel->handle, channel->public.fd, waiter->child, &event);
	if (error)
		return error;
	react(waiter->event, &event, waiter->child);
	*out = &waiter->event->public;
	waiter->event = NULL;
	if (event.child)
		waiter->child = NULL;
	return 0;
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **out)
{
	/* rping destroys its channel without stopping the thread that reads it, which may be between two calls. */
	while (!hold((void *)channel))
		pause();
	struct waiter waiter = {(void *)channel, malloc(sizeof(struct cm_event)), malloc(sizeof(struct id))};
	int error;

	pthread_cleanup_push(stop_waiting, &waiter);
	error = receive_event(&waiter, out);
	pthread_cleanup_pop(true);
	return as_minus_one(error);
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
	if (!event)
		return as_minus_one(EINVAL);
	struct id *id = ((struct cm_event *)event)->counted;
	count_acknowledged(&id->mutex, &id->cond, &id->acknowledged, 1);
	free(event);
	return 0;
}

static void drop_kept_event(struct rdma_cm_id *id)
{
	if (id->event)
		rdma_ack_cm_event(id->event);
	id->event = NULL;
}

static int error_of(const struct rdma_cm_event *event)
{
	if (event->event == RDMA_CM_EVENT_REJECTED || event->status > 0)
		return ECONNREFUSED;
	return -event->status;
}

int wait_if_synchronous(struct id *id)
{
	struct rdma_cm_id *public = &id->public;

	if (!id->synchronous)
		return 0;
	drop_kept_event(public);
	return rdma_get_cm_event(public->channel, &public->event) ? errno : error_of(public->event);
}

int rdma_migrate_id(struct rdma_cm_id *public, struct rdma_event_channel *given)
{
	struct id *id = (struct id *)public;
	struct event_counts delivered;

	if (id->synchronous && !given)
		return as_minus_one(EINVAL);
	struct event_channel *channel = (void *)(given ?: rdma_create_event_channel());
	if (!channel)
		return -1;
	int error = ask(id->context, &(struct call){CM_MIGRATE, id->handle, IN(&channel->handle), OUT(&delivered)});
	if (error) {
		if (!given)
			let_go(channel);
		return as_minus_one(error);
	}
	if (id->synchronous) {
		drop_kept_event(public);
		let_go(public->channel);
	}
	id->synchronous = !given;
	public->channel = &channel->public;
	await_acknowledged(&id->mutex, &id->cond, &id->acknowledged, delivered.own);
	return 0;
}

int rdma_get_request(struct rdma_cm_id *public, struct rdma_cm_id **out)
{
	struct id *listener = (struct id *)public;
	struct rdma_cm_event *event;

	if (!listener->synchronous)
		return as_minus_one(EINVAL);
	if (rdma_get_cm_event(public->channel, &event))
		return -1;
	if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST) {
		rdma_ack_cm_event(event);
		return as_minus_one(EINVAL);
	}
	struct rdma_cm_id *id = event->id;
	struct ibv_qp_init_attr attr = listener->qp_template ? *listener->qp_template : (struct ibv_qp_init_attr){0};
	id->event = event;
	if (rdma_migrate_id(id, NULL) || (listener->qp_template && rdma_create_qp(id, public->pd, &attr))) {
		int error = errno;
		rdma_destroy_id(id);
		return as_minus_one(error);
	}
	*out = id;
	return 0;
}
