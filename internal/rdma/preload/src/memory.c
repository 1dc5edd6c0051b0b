/* Protection domains and memory regions. */
#include <sys/mman.h>
#include <unistd.h>

#include "library.h"

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
	struct ibv_pd *pd = malloc(sizeof(*pd));
	struct call call = {CREATE_DOMAIN};
	int error = pd ? ask(context, &call) : ENOMEM;

	if (error) {
		free(pd);
		return fail_with(error);
	}
	*pd = (struct ibv_pd){context, call.handle};
	return pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
	int error = destroy(pd->context, pd->handle, NULL);

	if (!error)
		free(pd);
	return error;
}

/* This fails unless all pages are there with the rights asked for. Pinning holds up the agent less after it. */
static int touch_pages(void *address, size_t length, bool writing)
{
	size_t before = (uintptr_t)address % getpagesize();

	if (length > SIZE_MAX - before)
		return EINVAL;
	if (length &&
	    madvise((char *)address - before, before + length, writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ))
		return EFAULT;
	return 0;
}

static int create_region(struct ibv_mr *mr, const struct region_request *request, bool by_mapping)
{
	struct call call = {CREATE_REGION, IN(request), OUT(&mr->rkey)};
	bool again = false;
	int error = ask(mr->context, &call);

	if (error)
		return error;
	mr->handle = call.handle;
	mr->lkey = mr->rkey;
	error = by_mapping ? pin_by_mapping(mr, request->access & IBV_ACCESS_LOCAL_WRITE) : pin_at_once(mr, &again);
	if (error)
		destroy(mr->context, mr->handle, NULL);
	return again ? create_region(mr, request, true) : error;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova, unsigned int access)
{
	const unsigned int hints = IBV_ACCESS_OPTIONAL_RANGE | IBV_ACCESS_HUGETLB | IBV_ACCESS_MW_BIND;
	struct region_request request = {length, access & IBV_ACCESS_ZERO_BASED ? 0 : iova, pd->handle,
					 access & ~(hints | IBV_ACCESS_ZERO_BASED)};

	if (access & IBV_ACCESS_ON_DEMAND)
		return fail_with(EOPNOTSUPP);
	struct ibv_mr *mr = malloc(sizeof(*mr));
	if (!mr)
		return NULL;
	*mr = (struct ibv_mr){pd->context, pd, address, length};
	int cancellable;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	int error = touch_pages(address, length, access & IBV_ACCESS_LOCAL_WRITE) ?: create_region(mr, &request, false);
	pthread_setcancelstate(cancellable, NULL);
	if (error) {
		free(mr);
		return fail_with(error);
	}
	return mr;
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *address, size_t length, uint64_t iova, int access)
{
	return ibv_reg_mr_iova2(pd, address, length, iova, access);
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, address, length, (uintptr_t)address, access);
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	int error = destroy(mr->context, mr->handle, NULL);

	if (!error)
		free(mr);
	return error;
}

/* A fork leaves pinned pages with the parent, and gives the child copies. */
int ibv_fork_init(void)
{
	return 0;
}

enum ibv_fork_status ibv_is_fork_initialized(void)
{
	return IBV_FORK_UNNEEDED;
}
