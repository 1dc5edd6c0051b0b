/*
 * pinning CASE changes what is mapped at a region's address, and tries the region from a second queue pair of
 * the process. Registered pages hold 'O', memory that came later 'N', and the peer writes 'W'.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum {
	PAGE = 4096,
	SIZE = 3 * PAGE,
	WRITABLE = PROT_READ | PROT_WRITE,
	PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS,
	NOBODY = 65534,
};

static struct ibv_context *device;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_qp *peer, *own;
/* The peer's buffer. */
static struct ibv_mr *buffer;

static void connect_qp(struct ibv_qp *qp, const struct ibv_qp *to)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qp_access_flags = ALL_RIGHTS,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = to->qp_num,
		.ah_attr = {.is_global = 1, .port_num = 1},
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.timeout = 18,
		.retry_cnt = 7,
	};

	CHECK(!ibv_query_gid(device, 1, 0, &attr.ah_attr.grh.dgid));
	CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	CHECK(!ibv_modify_qp(qp, &attr,
			     IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				     IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	CHECK(!ibv_modify_qp(qp, &attr,
			     IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
				     IBV_QP_MAX_QP_RD_ATOMIC));
}

static char *map(void *at, size_t size, int protection, int flags, int file)
{
	char *memory = mmap(at, size, protection, flags | (at ? MAP_FIXED : 0), file, 0);

	CHECK(memory != MAP_FAILED);
	return memory;
}

static char *fresh(void *at, char letter)
{
	return memset(map(at, SIZE, WRITABLE, PRIVATE, -1), letter, SIZE);
}

static bool holds(const void *memory, char letter, size_t size)
{
	const char *bytes = memory;

	return bytes[0] == letter && !memcmp(bytes, bytes + 1, size - 1);
}

/* Its file is in the working folder, since a tmpfs is pinned like any memory. */
static int file_on_disk(void)
{
	int file = open(".", O_TMPFILE | O_RDWR, 0600);

	CHECK(file >= 0 && write(file, fresh(NULL, 'O'), SIZE) == SIZE);
	return file;
}

static struct ibv_mr *enrol(const void *memory, int access)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, (void *)memory, SIZE, access);

	CHECK(mr);
	return mr;
}

static void await_success(void)
{
	struct ibv_wc wc;
	int found;

	while (!(found = ibv_poll_cq(cq, 1, &wc)))
		usleep(100);
	CHECK(found == 1 && wc.status == IBV_WC_SUCCESS);
}

/* The peer works on the last SIZE bytes of a region. */
static void work(enum ibv_wr_opcode opcode, const struct ibv_mr *mr)
{
	struct ibv_sge part = {(uintptr_t)buffer->addr, SIZE, buffer->lkey};
	struct ibv_send_wr *bad, wr = {0, NULL, &part, 1, opcode, IBV_SEND_SIGNALED};

	wr.wr.rdma.remote_addr = (uintptr_t)mr->addr + mr->length - SIZE;
	wr.wr.rdma.rkey = mr->rkey;
	CHECK(!ibv_post_send(peer, &wr, &bad));
	await_success();
}

static bool reads(const struct ibv_mr *mr, char letter)
{
	memset(buffer->addr, '?', SIZE);
	work(IBV_WR_RDMA_READ, mr);
	return holds(buffer->addr, letter, SIZE);
}

static void write_to(const struct ibv_mr *mr, char letter)
{
	memset(buffer->addr, letter, SIZE);
	work(IBV_WR_RDMA_WRITE, mr);
}

/* A READ, a WRITE and a SEND all reach the old pages, and leave the new memory at their address alone. */
static void check_old_pages(const struct ibv_mr *mr)
{
	struct ibv_sge part = {(uintptr_t)mr->addr, SIZE, mr->lkey};
	struct ibv_recv_wr *bad, wr = {0, NULL, &part, 1};

	CHECK(reads(mr, 'O'));
	write_to(mr, 'W');
	CHECK(reads(mr, 'W'));
	CHECK(!ibv_post_recv(own, &wr, &bad));
	memset(buffer->addr, 'S', SIZE);
	work(IBV_WR_SEND, mr);
	await_success();
	CHECK(reads(mr, 'S') && holds(mr->addr, 'N', SIZE));
}

/* The program and the peer see each other's writes, until the program maps other memory there. */
static void check_shared_until_replaced(char *memory)
{
	struct ibv_mr *mr = enrol(memory, ALL_RIGHTS);
	char *first = memory - (uintptr_t)memory % PAGE;

	write_to(mr, 'W');
	CHECK(holds(memory, 'W', SIZE));
	memset(memory, 'O', SIZE);
	map(first, memory + SIZE - first, WRITABLE, PRIVATE, -1);
	memset(memory, 'N', SIZE);
	check_old_pages(mr);
}

static void unmapped(void)
{
	struct ibv_mr *mr = enrol(fresh(NULL, 'O'), ALL_RIGHTS);

	CHECK(!munmap(mr->addr, SIZE) && reads(mr, 'O'));
	fresh(mr->addr, 'N');
	check_old_pages(mr);
	/* The new memory is another region. */
	CHECK(reads(enrol(mr->addr, ALL_RIGHTS), 'N') && reads(mr, 'S'));
}

static void mapped_over(void)
{
	check_shared_until_replaced(map(NULL, 2 * SIZE, WRITABLE, PRIVATE, -1) + 100);
}

static void raw_calls(void)
{
	struct ibv_mr *mr = enrol(fresh(NULL, 'O'), ALL_RIGHTS);

	CHECK(!syscall(SYS_munmap, mr->addr, SIZE));
	CHECK(syscall(SYS_mmap, mr->addr, SIZE, WRITABLE, PRIVATE | MAP_FIXED, -1, 0L) == (long)mr->addr);
	memset(mr->addr, 'N', SIZE);
	check_old_pages(mr);
}

static void partly_unmapped(void)
{
	char *memory = fresh(NULL, 'O');
	struct ibv_mr *mr = enrol(memory, ALL_RIGHTS);

	CHECK(!munmap(memory + PAGE, PAGE));
	memset(map(memory + PAGE, PAGE, WRITABLE, PRIVATE, -1), 'N', PAGE);
	CHECK(reads(mr, 'O'));
	write_to(mr, 'W');
	CHECK(holds(memory, 'W', PAGE) && holds(memory + PAGE, 'N', PAGE) && holds(memory + 2 * PAGE, 'W', PAGE));
}

static void moved(void)
{
	struct ibv_mr *mr = enrol(fresh(NULL, 'O'), ALL_RIGHTS);
	char *elsewhere = fresh(NULL, '?');

	CHECK(mremap(mr->addr, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere) == elsewhere);
	fresh(mr->addr, 'N');
	check_old_pages(mr);
	CHECK(holds(elsewhere, 'S', SIZE));
}

static void discarded(void)
{
	struct ibv_mr *mr = enrol(fresh(NULL, 'O'), ALL_RIGHTS);

	CHECK(!madvise(mr->addr, SIZE, MADV_DONTNEED));
	memset(mr->addr, 'N', SIZE);
	check_old_pages(mr);
}

static void heap_shrunk(void)
{
	/* So that malloc does not move the break meanwhile. */
	CHECK(mallopt(M_TRIM_THRESHOLD, -1));
	free(malloc(1 << 16));
	sbrk(-(uintptr_t)sbrk(0) % PAGE);
	struct ibv_mr *mr = enrol(memset(sbrk(SIZE), 'O', SIZE), ALL_RIGHTS);

	CHECK(!brk(mr->addr) && sbrk(SIZE) == mr->addr);
	memset(mr->addr, 'N', SIZE);
	check_old_pages(mr);
}

static void freed(void)
{
	CHECK(mallopt(M_MMAP_THRESHOLD, 1 << 20));
	struct ibv_mr *mr = enrol(memset(malloc(2 << 20), 'O', SIZE), ALL_RIGHTS);

	free(mr->addr);
	map((char *)mr->addr - (uintptr_t)mr->addr % PAGE, SIZE + PAGE, WRITABLE, PRIVATE, -1);
	memset(mr->addr, 'N', SIZE);
	check_old_pages(mr);
}

static void forked(void)
{
	struct ibv_mr *mr = enrol(fresh(NULL, 'O'), ALL_RIGHTS);
	int written[2], status;

	CHECK(!pipe(written));
	if (!fork())
		_exit(read(written[0], &status, 1) != 1 || !holds(mr->addr, 'O', SIZE));
	memset(mr->addr, 'P', SIZE);
	CHECK(reads(mr, 'P'));
	write_to(mr, 'W');
	CHECK(holds(mr->addr, 'W', SIZE) && write(written[1], "", 1) == 1 && wait(&status) > 0 && !status);
}

/* A child keeps the device open and does the peer's work, while the program's successor maps the old address. */
static void replaced_by_exec(void)
{
	/* Nothing else is ever mapped this low. */
	struct ibv_mr *mr = enrol(fresh((void *)(1L << 33), 'O'), ALL_RIGHTS);
	int mapped[2];
	char signal;

	memset(buffer->addr, 'W', SIZE);
	CHECK(!pipe(mapped));
	if (!fork()) {
		CHECK(read(mapped[0], &signal, 1) == 1);
		work(IBV_WR_RDMA_WRITE, mr);
		_exit(0);
	}
	CHECK(dup2(mapped[1], STDOUT_FILENO) >= 0);
	CHECK(!execl("/proc/self/exe", "pinning", "successor", NULL));
}

static void successor(void)
{
	char *memory = fresh((void *)(1L << 33), 'N');
	int status;

	CHECK(write(STDOUT_FILENO, "", 1) == 1 && wait(&status) > 0 && !status && holds(memory, 'N', SIZE));
}

static void shared_memory(void)
{
	check_shared_until_replaced(map(NULL, SIZE, WRITABLE, MAP_SHARED | MAP_ANONYMOUS, -1));
}

static void shared_file(void)
{
	int file = file_on_disk();

	check_shared_until_replaced(map(NULL, SIZE, WRITABLE, MAP_SHARED, file));
	CHECK(pread(file, buffer->addr, SIZE, 0) == SIZE && holds(buffer->addr, 'S', SIZE));
}

static void private_file(void)
{
	int file = file_on_disk();

	check_shared_until_replaced(map(NULL, SIZE, WRITABLE, MAP_PRIVATE, file));
	CHECK(pread(file, buffer->addr, SIZE, 0) == SIZE && holds(buffer->addr, 'O', SIZE));
}

static void mixed_mappings(void)
{
	char *memory = map(NULL, SIZE + PAGE, WRITABLE, PRIVATE, -1);

	map(memory, PAGE, WRITABLE, MAP_SHARED, file_on_disk());
	map(memory + PAGE, PAGE, WRITABLE, MAP_PRIVATE, file_on_disk());
	map(memory + 2 * PAGE, PAGE, WRITABLE, MAP_SHARED | MAP_ANONYMOUS, -1);
	check_shared_until_replaced(memory + 100);
}

static void read_only(void)
{
	static const char constant[SIZE] = {[0 ... SIZE - 1] = 'O'};
	char *anonymous = fresh(NULL, 'O');
	char *memories[] = {anonymous, map(NULL, SIZE, PROT_READ, MAP_PRIVATE, file_on_disk()),
			    map(NULL, SIZE, PROT_READ, MAP_SHARED, file_on_disk())};
	int zeros = open("/dev/zero", O_RDONLY);

	CHECK(reads(enrol(constant, IBV_ACCESS_REMOTE_READ), 'O') && !mprotect(anonymous, SIZE, PROT_READ));
	for (int i = 0; i < 3; i++) {
		CHECK(!ibv_reg_mr(pd, memories[i], SIZE, ALL_RIGHTS) && errno == EFAULT);
		struct ibv_mr *mr = enrol(memories[i], IBV_ACCESS_REMOTE_READ);
		CHECK(read(zeros, memories[i], 1) < 0 && errno == EFAULT);
		CHECK(!mprotect(memories[i], SIZE, WRITABLE));
		memset(memories[i], 'P', SIZE);
		fresh(memories[i], 'N');
		CHECK(reads(mr, 'P'));
	}
}

static void *idle(void *unused)
{
	pause();
	return NULL;
}

static void static_with_threads(void)
{
	static char initialised[SIZE] __attribute__((aligned(PAGE))) = {1};
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, idle, NULL));
	check_shared_until_replaced(initialised);
}

/* Linux before 6.5 needs a copy of the pages, which could lose what the other thread writes. */
static void private_file_with_threads(void)
{
	char *memory = map(NULL, SIZE, WRITABLE, MAP_PRIVATE, file_on_disk());
	struct utsname kernel;
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, idle, NULL) && !uname(&kernel));
	if (ibv_reg_mr(pd, memory, SIZE, ALL_RIGHTS))
		check_shared_until_replaced(memory);
	else
		CHECK(errno == EOPNOTSUPP && strverscmp(kernel.release, "6.5") < 0 && holds(memory, 'O', SIZE));
}

/* The work crosses the 1 GiB that io_uring pins in one piece. Every 4 MiB of the region are the same pages. */
static void huge(void)
{
	const size_t step = 4 << 20, length = (1 << 30) + PAGE + 100;
	char *memory = map(NULL, length + step, PROT_NONE, PRIVATE | MAP_NORESERVE, -1);
	int file = memfd_create("pages", 0);

	CHECK(!ftruncate(file, step));
	for (size_t at = 0; at < length; at += step)
		map(memory + at, step, WRITABLE, MAP_SHARED, file);
	struct ibv_mr *mr = ibv_reg_mr(pd, memory, length, ALL_RIGHTS);
	CHECK(mr);
	write_to(mr, 'W');
	CHECK(holds(memory + length - SIZE, 'W', SIZE) && !memory[length] && !memory[length - SIZE - 1]);
}

/* These are more than one io_uring is given. */
static void many(void)
{
	struct ibv_mr *first = enrol(fresh(NULL, 'F'), ALL_RIGHTS);
	char *memory = fresh(NULL, '?');

	for (int i = 0; i < 4200; i++)
		enrol(memory, ALL_RIGHTS);
	check_shared_until_replaced(fresh(NULL, 'O'));
	CHECK(reads(first, 'F'));
}

static void unprivileged(void)
{
	const size_t limit = 1 << 20;

	CHECK(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit, limit}) && !setgid(NOBODY) && !setuid(NOBODY));
	CHECK(buffer = ibv_reg_mr(pd, fresh(NULL, '?'), SIZE, ALL_RIGHTS));
	check_shared_until_replaced(fresh(NULL, 'O'));
	CHECK(!ibv_reg_mr(pd, map(NULL, 2 * limit, WRITABLE, PRIVATE, -1), 2 * limit, ALL_RIGHTS) && errno == ENOMEM);
}

/* As a container's default filter does. */
static void forbid_io_uring(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}));
}

static void refused(void)
{
	CHECK(!ibv_reg_mr(pd, fresh(NULL, 'O'), SIZE, ALL_RIGHTS) && errno == EPERM);
}

static void numbers(void)
{
	for (int i = 0; i < 4; i++) {
		struct ibv_qp *qp = ibv_create_qp(pd, &(struct ibv_qp_init_attr){NULL, cq, cq, .qp_type = IBV_QPT_RC});

		CHECK(qp);
		printf("%u %u\n", enrol(buffer->addr, ALL_RIGHTS)->rkey, qp->qp_num);
	}
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		void (*run)(void);
		bool registers_first;
	} cases[] = {
		{"unmapped", unmapped},
		{"mapped-over", mapped_over},
		{"raw-calls", raw_calls},
		{"partly-unmapped", partly_unmapped},
		{"moved", moved},
		{"discarded", discarded},
		{"heap-shrunk", heap_shrunk},
		{"freed", freed},
		{"forked", forked},
		{"replaced-by-exec", replaced_by_exec},
		{"successor", successor},
		{"shared-memory", shared_memory},
		{"shared-file", shared_file},
		{"private-file", private_file},
		{"mixed-mappings", mixed_mappings},
		{"read-only", read_only},
		{"static-with-threads", static_with_threads},
		{"private-file-with-threads", private_file_with_threads},
		{"huge", huge},
		{"many", many},
		{"numbers", numbers},
		{"unprivileged", unprivileged, true},
		{"refused", refused, true},
	};

	alarm(300);
	if (count > 2 && !strcmp(arguments[1], "without-io-uring")) {
		forbid_io_uring();
		CHECK(!execv(arguments[2], arguments + 2));
	}
	CHECK(count == 2 && (device = ibv_open_device(ibv_get_device_list(NULL)[0])));
	CHECK((pd = ibv_alloc_pd(device)) && (cq = ibv_create_cq(device, 16, NULL, NULL, 0)));
	struct ibv_qp_init_attr shape = {NULL, cq, cq, NULL, {1, 1, 1, 1}, IBV_QPT_RC};
	CHECK((peer = ibv_create_qp(pd, &shape)) && (own = ibv_create_qp(pd, &shape)));
	connect_qp(peer, own);
	connect_qp(own, peer);
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		if (!strcmp(arguments[1], cases[i].name)) {
			if (!cases[i].registers_first)
				buffer = enrol(fresh(NULL, '?'), ALL_RIGHTS);
			cases[i].run();
			return 0;
		}
	return 2;
}
