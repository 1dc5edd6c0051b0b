/*
 * Gives the agent a region's pages. A region is the pages that were registered, whatever the program maps at their
 * address later (Linux's Documentation/infiniband/user_verbs.rst, "Memory pinning"). They are pinned as buffers of
 * an io_uring that the agent shares, or else the agent maps their file.
 */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "library.h"

static int refuse(int error, const char *cause)
{
	char text[256];

	snprintf(text, sizeof(text), "cannot register this memory: %s (%s)", cause, strerror(error));
	return explain(error, text);
}

static int refuse_pin(int error)
{
	if (error == ENOMEM)
		return refuse(error, "pinning it needs more memory than there is, or than \"ulimit -l\" allows");
	if (error == EPERM || error == ENOSYS || error == EACCES)
		return refuse(error, "it is pinned by io_uring, which the kernel lacks, or which a seccomp filter or "
				     "sysctl kernel.io_uring_disabled forbids");
	return refuse(error, "the kernel does not pin it");
}

static int add_table(struct context *context)
{
	if (context->table_count == sizeof(context->tables) / sizeof(*context->tables))
		return refuse_pin(ENOMEM);
	int32_t ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){.flags = IORING_SETUP_R_DISABLED});
	if (ring < 0)
		return refuse_pin(errno);
	int error = ask(&context->verbs.context, &(struct call){ADD_TABLE, IN(&ring)});
	if (error)
		close(ring);
	else
		context->tables[context->table_count++] = ring;
	return error;
}

static int reserve(struct ibv_mr *mr, uintptr_t start, size_t length, struct pin_slot *slot)
{
	struct context *context = context_of(mr->context);
	struct pages_request request = {start, length};
	struct call call = {PIN_PAGES, mr->handle, IN(&request), OUT(slot)};

	pthread_mutex_lock(&context->table_lock);
	int error = ask(mr->context, &call);
	if (error == ENOSPC)
		error = add_table(context) ?: ask(mr->context, &call);
	pthread_mutex_unlock(&context->table_lock);
	return error;
}

static int fill(struct pin_slot slot, uintptr_t start, size_t length)
{
	struct iovec pages = {(void *)start, length};
	struct io_uring_rsrc_update2 update = {.offset = slot.index, .data = (uintptr_t)&pages, .nr = 1};

	if (syscall(SYS_io_uring_register, slot.ring, IORING_REGISTER_BUFFERS_UPDATE, &update, sizeof(update)) < 0)
		return errno;
	return 0;
}

int pin_at_once(struct ibv_mr *mr, bool *by_mapping)
{
	uintptr_t end = (uintptr_t)mr->addr + mr->length;
	struct pin_slot slot;

	for (uintptr_t at = (uintptr_t)mr->addr; at < end; at += MOST_PINNED) {
		size_t length = MIN(end - at, MOST_PINNED);
		int error = reserve(mr, at, length, &slot);

		if (error)
			return error;
		error = fill(slot, at, length);
		/* The kernel pins only writable pages. Linux before 6.5 pins none of a file, and no mixture. */
		*by_mapping = error == EFAULT || error == EOPNOTSUPP || error == EINVAL;
		if (error)
			return *by_mapping ? error : refuse_pin(error);
	}
	return 0;
}

/* Pinning gives a private mapping its own copy of each page, even a read-only one, as ib_umem_get of Linux 6.1 does. */
static int pin_private(struct ibv_mr *mr, const struct mapping *mapping, uintptr_t start, size_t length)
{
	uintptr_t first = start - start % getpagesize();
	bool read_only = !(mapping->protection & PROT_WRITE), racing = false;
	struct pin_slot slot;
	int error = reserve(mr, start, length, &slot);

	if (error)
		return error;
	if (read_only && mprotect((void *)first, start + length - first, mapping->protection | PROT_WRITE))
		error = errno;
	else
		error = fill(slot, start, length);
	if (error == EOPNOTSUPP && !(racing = !read_only && has_other_threads()))
		error = make_anonymous(first, start + length - first, mapping->protection) ?: fill(slot, start, length);
	if (read_only && mprotect((void *)first, start + length - first, mapping->protection) && !error)
		error = errno;
	if (racing)
		return refuse(error, "Linux before 6.5 pins no private mapping of a file, and other threads could "
				     "write to it while it is copied; register it before they start");
	return error ? refuse_pin(error) : 0;
}

static int share_file(struct ibv_mr *mr, const struct mapping *mapping, uintptr_t start, size_t length, bool writing)
{
	struct pages_request request = {mapping->offset + (start - mapping->start), length};
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/map_files/%lx-%lx", mapping->start, mapping->end);
	int file = open(path, (writing ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (file < 0)
		return refuse(errno, "the kernel does not pin it, and /proc/self/map_files does not give its file");
	int error = ask(mr->context, &(struct call){SHARE_FILE, mr->handle, IN(&request), .give = &file});
	close(file);
	return error;
}

int pin_by_mapping(struct ibv_mr *mr, bool writing)
{
	/* Another thread would take a protection that is lifted for a moment for the mapping's own. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	uintptr_t at = (uintptr_t)mr->addr, end = at + mr->length;
	struct mapping mapping;
	int error = 0;

	pthread_mutex_lock(&lock);
	while (at < end && !error) {
		if ((error = find_mapping(at, &mapping))) {
			refuse(error, "/proc/self/maps does not show it");
			break;
		}
		size_t length = MIN(MIN(end, mapping.end) - at, MOST_PINNED);
		error = mapping.shared ? share_file(mr, &mapping, at, length, writing)
				       : pin_private(mr, &mapping, at, length);
		at += length;
	}
	pthread_mutex_unlock(&lock);
	return error;
}
