/* The program's mappings: finding them, and making those of a file fit for pinning on Linux before 6.5. */
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "library.h"

int find_mapping(uintptr_t address, struct mapping *out)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char rights[5];
	bool found = false;

	if (!maps)
		return errno;
	while (!found && fscanf(maps, "%lx-%lx %4s %lx%*[^\n]", &out->start, &out->end, rights, &out->offset) == 4)
		found = out->start <= address && address < out->end;
	fclose(maps);
	if (!found)
		return EFAULT;
	out->protection =
		(rights[0] == 'r') * PROT_READ | (rights[1] == 'w') * PROT_WRITE | (rights[2] == 'x') * PROT_EXEC;
	out->shared = rights[3] == 's';
	return 0;
}

bool has_other_threads(void)
{
	struct stat tasks;

	/* The folder has two links, and one more for each thread. */
	return stat("/proc/self/task", &tasks) || tasks.st_nlink != 3;
}

/* Puts a writable copy in place of private pages. What another thread wrote to them meanwhile would be lost. */
int make_anonymous(uintptr_t start, size_t length, int protection)
{
	void *copy = mmap(NULL, length, protection | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigset_t all, before;
	int error = 0;

	if (copy == MAP_FAILED)
		return errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	/* The rest of the last page moves too. */
	length += -length % getpagesize();
	memcpy(copy, (void *)start, length);
	if (mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED) {
		error = errno;
		munmap(copy, length);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return error;
}

/* Notes the last initialised byte of the first object, which is the program, and stops at libibverbs. */
static int visit_object(struct dl_phdr_info *object, size_t size, void *data)
{
	uintptr_t *variables = data;

	for (int i = object->dlpi_phnum - 1; i >= 0 && !*variables; i--) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_W && segment->p_filesz)
			*variables = object->dlpi_addr + segment->p_vaddr + segment->p_filesz - 1;
	}
	return strstr(object->dlpi_name, "libibverbs") != NULL;
}

/* A program's static buffers lie in a private mapping of its file, and by the time it registers one it may have
 * threads. */
__attribute__((constructor)) static void prepare_static_buffers(void)
{
	struct utsname kernel;
	struct mapping mapping;
	uintptr_t variables = 0;

	if (uname(&kernel) || strverscmp(kernel.release, "6.5") >= 0 || !dl_iterate_phdr(visit_object, &variables))
		return;
	/* If this fails, a registration tries again and gives the cause. */
	if (!has_other_threads() && !find_mapping(variables, &mapping) && mapping.protection & PROT_WRITE)
		make_anonymous(mapping.start, mapping.end - mapping.start, mapping.protection);
}
