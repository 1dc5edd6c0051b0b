/*
 * compare [-u TIMEOUT] -p PORT [SERVER] sends every kind of RC request at sizes around the MTU, and compares each
 * byte that arrives and those beside it. In a round the client WRITEs, the server SENDs, and the client READs and
 * counts. The flags are perftest's.
 */
#include <endian.h>
#include <stdbool.h>
#include <unistd.h>

#include "check.h"

static const uint32_t sizes[] = {0, 1, 3, 64, 1023, 1024, 1025, 2048, 4099, 30001};

enum {
	ROUNDS = 2 * sizeof(sizes) / sizeof(*sizes),
	ROOM = 32768,
	INLINE = 64,
	UNTOUCHED = 0xee
};
enum content {
	WRITTEN,
	SENT,
	READ
};

static struct memory {
	uint64_t counter, swapped;
	uint8_t outgoing[ROOM], incoming[ROOM], readable[ROOM];
} own;

static struct offer {
	uint64_t address, key;
} peer;

static struct rdma_cm_id *id;
static struct ibv_mr *mr;

static uint32_t size_of(int round)
{
	return sizes[round % (ROUNDS / 2)];
}

static uint8_t byte_of(int round, enum content content, uint32_t offset)
{
	return offset < size_of(round) ? (offset + 1) * (2654435761U + 6 * round + 2 * content) >> 13 : UNTOUCHED;
}

static void fill(uint8_t *buffer, int round, enum content content)
{
	for (uint32_t i = 0; i < ROOM; i++)
		buffer[i] = byte_of(round, content, i);
}

static void compare_and_clear(int round, enum content content)
{
	for (uint32_t i = 0; i < ROOM; i++)
		CHECK(own.incoming[i] == byte_of(round, content, i));
	memset(own.incoming, UNTOUCHED, ROOM);
}

/* split makes a list of three uneven parts. Verbs providers differ on empty entries, so it leaves those out. */
static int split(struct ibv_sge *list, uint8_t *buffer, uint32_t size)
{
	uint32_t cuts[] = {0, size / 7, size / 2, size};
	int count = 0;

	for (int i = 0; i < 3; i++)
		if (cuts[i + 1] > cuts[i])
			list[count++] = (struct ibv_sge){(uintptr_t)buffer + cuts[i], cuts[i + 1] - cuts[i], mr->lkey};
	return count;
}

static void post_receive(void)
{
	struct ibv_sge list[3];

	CHECK(!rdma_post_recvv(id, NULL, list, split(list, own.incoming, ROOM)));
}

static void await_message(int round, enum ibv_wc_opcode opcode, enum content content)
{
	struct ibv_wc wc;

	CHECK(rdma_get_recv_comp(id, &wc) == 1 && wc.status == IBV_WC_SUCCESS && wc.opcode == opcode);
	CHECK(wc.byte_len == size_of(round) && wc.wc_flags & IBV_WC_WITH_IMM && be32toh(wc.imm_data) == round);
	compare_and_clear(round, content);
	post_receive();
}

static void post(struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	CHECK(!ibv_post_send(id->qp, wr, &bad));
}

static void await_sent(void)
{
	struct ibv_wc wc;

	CHECK(rdma_get_send_comp(id, &wc) == 1 && wc.status == IBV_WC_SUCCESS);
}

static void transfer(int round, enum ibv_wr_opcode opcode, uint8_t *local, size_t remote, int flags)
{
	struct ibv_sge list[3];
	struct ibv_send_wr wr = {.sg_list = list, .opcode = opcode, .send_flags = flags, .imm_data = htobe32(round)};

	wr.num_sge = split(list, local, size_of(round));
	wr.wr.rdma.remote_addr = peer.address + remote;
	wr.wr.rdma.rkey = peer.key;
	if (opcode != IBV_WR_RDMA_READ && size_of(round) <= INLINE && round >= ROUNDS / 2)
		wr.send_flags |= IBV_SEND_INLINE;
	post(&wr);
}

/* It has no fence: Soft-RoCE in Linux 6.1 never repeats a fenced atomic whose answer was lost. */
static uint64_t atomic(enum ibv_wr_opcode opcode, size_t remote, uint64_t operand, uint64_t swap)
{
	struct ibv_sge result = {(uintptr_t)&own.counter, sizeof(own.counter), mr->lkey};

	post(&(struct ibv_send_wr){.sg_list = &result,
				   .num_sge = 1,
				   .opcode = opcode,
				   .send_flags = IBV_SEND_SIGNALED,
				   .wr.atomic = {peer.address + remote, operand, swap, peer.key}});
	await_sent();
	return own.counter;
}

/* Its bytes all differ, so a wrong byte order shows. */
#define STEP 0x0001020304050607ULL

static void run_client(void)
{
	const size_t counter = offsetof(struct memory, counter), swapped = offsetof(struct memory, swapped);

	for (int round = 0; round < ROUNDS; round++) {
		fill(own.outgoing, round, WRITTEN);
		transfer(round, IBV_WR_RDMA_WRITE_WITH_IMM, own.outgoing, offsetof(struct memory, incoming), 0);
		await_message(round, IBV_WC_RECV, SENT);
		transfer(round, IBV_WR_RDMA_READ, own.incoming, offsetof(struct memory, readable), 0);
		CHECK(atomic(IBV_WR_ATOMIC_FETCH_AND_ADD, counter, STEP, 0) == round * STEP);
		compare_and_clear(round, READ);
		CHECK(atomic(IBV_WR_ATOMIC_CMP_AND_SWP, swapped, 1, 2) == round * STEP);
		CHECK(atomic(IBV_WR_ATOMIC_CMP_AND_SWP, swapped, round * STEP, (round + 1) * STEP) == round * STEP);
	}
	post(&(struct ibv_send_wr){.opcode = IBV_WR_SEND});
	struct rdma_cm_event *event;
	CHECK(!rdma_get_cm_event(id->channel, &event) && event->event == RDMA_CM_EVENT_DISCONNECTED);
}

static void run_server(void)
{
	struct ibv_wc last;

	for (int round = 0; round < ROUNDS; round++) {
		await_message(round, IBV_WC_RECV_RDMA_WITH_IMM, WRITTEN);
		fill(own.outgoing, round, SENT);
		fill(own.readable, round, READ);
		transfer(round, IBV_WR_SEND_WITH_IMM, own.outgoing, 0, IBV_SEND_SIGNALED);
		await_sent();
	}
	CHECK(rdma_get_recv_comp(id, &last) == 1 && last.status == IBV_WC_SUCCESS);
	CHECK(own.counter == ROUNDS * STEP && own.swapped == ROUNDS * STEP);
	CHECK(!rdma_disconnect(id));
}

static void take_offer(void)
{
	memcpy(&peer, id->event->param.conn.private_data, sizeof(peer));
}

static void connect_to(const char *server, const char *port, uint8_t ack_timeout)
{
	struct rdma_addrinfo *address, hints = {.ai_flags = server ? 0 : RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP};
	struct ibv_qp_init_attr attr = {.cap = {8, 2, 3, 3, INLINE}};

	CHECK(!rdma_getaddrinfo(server ?: "0.0.0.0", port, &hints, &address));
	CHECK(!rdma_create_ep(&id, address, NULL, &attr));
	if (!server) {
		CHECK(!rdma_listen(id, 1) && !rdma_get_request(id, &id));
		take_offer();
	}
	CHECK(!rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &ack_timeout, 1));
	CHECK(mr = ibv_reg_mr(id->pd, &own, sizeof(own), ALL_RIGHTS));
	post_receive();
	struct offer offer = {(uintptr_t)&own, mr->rkey};
	struct rdma_conn_param param = {&offer, sizeof(offer), 2, 2, .retry_count = 7, .rnr_retry_count = 7};
	CHECK(!(server ? rdma_connect(id, &param) : rdma_accept(id, &param)));
	if (server)
		take_offer();
}

int main(int count, char **arguments)
{
	const char *port = NULL;
	uint8_t ack_timeout = 15; /* 134 ms */

	for (int flag; (flag = getopt(count, arguments, "p:u:")) != -1;) {
		CHECK(flag != '?');
		if (flag == 'p')
			port = optarg;
		else
			ack_timeout = atoi(optarg);
	}
	const char *server = arguments[optind];
	CHECK(port);
	memset(own.incoming, UNTOUCHED, ROOM);
	connect_to(server, port, ack_timeout);
	if (server)
		run_client();
	else
		run_server();
	printf("%d rounds compared\n", ROUNDS);
}
