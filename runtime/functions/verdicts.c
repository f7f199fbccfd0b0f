#include "runtime/functions/verdicts.h"

#include "common/file_stamp.h"
#include "runtime/functions/errand.h"
#include "runtime/process.h"
#include "runtime/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Paths may be built on the stacks of signal handlers. */
#define PATH_BYTES 1024
#define WAIT_S 60

struct verdicts {
	const uint64_t *_Atomic words;
	size_t count;
};

static struct verdicts by_module[MODULES_MAX];
static const uint64_t all_pass[] = {FILTER_PASSES, VERDICTS_END};

/* The setting ends at a comma, and is percent-encoded. Returns false if there is no filter. */
static bool get_filter_path(char path[PATH_BYTES])
{
	size_t length = 0;
	for (const char *at = process.filter; *at && *at != ',' && length + 1 < PATH_BYTES; length++) {
		bool is_encoded = at[0] == '%' && at[1] && at[2];
		path[length] = (char)(is_encoded ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : at[0]);
		at += is_encoded ? 3 : 1;
	}
	path[length] = '\0';
	return length;
}

/* Returns the number of words, or 0 if the file is not whole. */
static size_t count_words(int fd)
{
	uint64_t last = 0;
	long bytes = syscall(SYS_lseek, fd, 0, SEEK_END);
	syscall(SYS_pread64, fd, &last, sizeof(last), bytes - (long)sizeof(last));
	return last == VERDICTS_END ? bytes / sizeof(last) : 0;
}

/* Without a lock, each process writes the same words to the same place. */
static void lock_file(int fd)
{
	uint64_t deadline_ns = errand_deadline_ns(WAIT_S);
	while (syscall(SYS_flock, fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK && errand_nap(deadline_ns))
		continue;
}

static void warn_unfiltered(const struct module *module, const char *cause)
{
	warn("cannot apply the filter to %s: %s; its functions are recorded unfiltered.", module->path, cause);
}

static void fill_file(int fd, const char *path, const char *filter, const struct module *module)
{
	const char *arguments[] = {"strail-node", "filter", filter, module->path, path, NULL};
	bool ended = errand_run(arguments, WAIT_S);
	if (count_words(fd))
		return;
	warn_unfiltered(module, ended ? "strail-node failed" : "reading its symbols took too long");
	/* This spares the node's other processes the same wait. */
	syscall(SYS_ftruncate, fd, 0);
	syscall(SYS_pwrite64, fd, all_pass, sizeof(all_pass), 0);
}

static int open_file(char path[PATH_BYTES], const char *filter, const struct module *module)
{
	char filter_stamp[FILE_STAMP_BYTES], module_stamp[FILE_STAMP_BYTES];
	if (snprintf(path, PATH_BYTES, "%s/%s-%s.verdicts", launched.stage, file_stamp(module->path, module_stamp),
	             file_stamp(filter, filter_stamp)) >= PATH_BYTES)
		return -ENAMETOOLONG;
	long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
	return fd < 0 ? -errno : (int)fd;
}

/* Returns MAP_FAILED if there are none. */
static const uint64_t *map_words(const struct module *module, size_t *count)
{
	char filter[PATH_BYTES], path[PATH_BYTES];
	if (!get_filter_path(filter))
		return MAP_FAILED;
	int fd = open_file(path, filter, module);
	if (fd < 0) {
		warn_unfiltered(module, error_text(-fd));
		return MAP_FAILED;
	}
	lock_file(fd);
	if (!count_words(fd))
		fill_file(fd, path, filter, module);
	*count = count_words(fd);
	const uint64_t *words = mmap(NULL, *count * sizeof(*words), PROT_READ, MAP_SHARED, fd, 0);
	syscall(SYS_flock, fd, LOCK_UN);
	syscall(SYS_close, fd);
	return words;
}

enum filter_verdict verdicts_find(const struct module *module, uint64_t address)
{
	struct verdicts *verdicts = &by_module[module->index];
	if (!verdicts->words)
		verdicts->words = map_words(module, &verdicts->count);
	const uint64_t *word = verdicts->words;
	if (word == MAP_FAILED)
		return FILTER_PASSES;
	for (size_t count = verdicts->count; count > 1; count -= count / 2)
		if (word[count / 2] >> VERDICT_BITS <= address)
			word += count / 2;
	return *word % (1U << VERDICT_BITS) % (FILTER_INSISTS + 1);
}

static struct filter *name_filter;

static void read_filter(void)
{
	char path[PATH_BYTES];
	struct filter_fault fault;
	if (get_filter_path(path) && !(name_filter = filter_read(path, &fault)))
		warn("cannot use the filter file %s: %s; named regions are recorded unfiltered.", path, fault.text);
}

enum filter_verdict verdicts_for_name(const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, read_filter);
	return name_filter ? filter_judge(name_filter, &(struct filter_subject){.names = {name}}) : FILTER_PASSES;
}
