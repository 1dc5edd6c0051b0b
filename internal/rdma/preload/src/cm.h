/* What the files that stand in for librdmacm share. Its functions return -1 and set errno. */
#pragma once

#include "library.h"

struct event_channel {
	struct rdma_event_channel public;
	struct ibv_context *context;
	uint32_t handle;
	/* One for the program, and one for each thread that waits on it. */
	int holders;
};

struct id {
	struct rdma_cm_id public;
	struct ibv_context *context;
	uint32_t handle;
	/* A synchronous id has a channel of its own, on which its calls wait. */
	bool synchronous, bound, has_peer_qp;
	struct cm_link link;
	struct ibv_sa_path_rec path;
	uint8_t traffic_class, ack_timeout;
	struct cm_sharing sharing;
	bool has_ack_timeout, has_one_family;
	uint8_t responder_resources, initiator_depth;
	/* A listener made by rdma_create_ep gives each request a queue pair like this. */
	struct ibv_qp_init_attr *qp_template;

	pthread_mutex_t mutex;
	pthread_cond_t cond;
	uint32_t acknowledged;
};

/* cm_id.c */
struct ibv_context *cm_context(void);
struct ibv_pd *default_pd(struct ibv_context *context);
void init_id(struct id *id, struct rdma_event_channel *channel, void *user_context, enum rdma_port_space space);
void attach_to_device(struct id *id);
void take_link(struct id *id, const struct cm_link *link);

/* cm_event.c */
int wait_if_synchronous(struct id *id);

/* cm_qp.c */
int move_qp(struct id *id, enum ibv_qp_state state);
int ready_qp(struct id *id);
struct ibv_ah_attr path_to_peer(const struct id *id);
