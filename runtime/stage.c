#include "runtime/stage.h"

#include "common/clock.h"
#include "common/headroom.h"
#include "common/launch.h"
#include "common/log_sums.h"
#include "common/scratch.h"
#include "runtime/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Paths are built on the stacks of signal handlers, so they are kept short. */
#define STAGE_PATH_MAX 1024
#define NAME_MAX_BYTES 96
#define AHEAD_BYTES (2L << 20)
/* What a trace leaves free for the job's own files: a twentieth of the file system, and at most this. */
#define FREE_BYTES_KEPT (2ULL << 30)
#define FACTS_RESERVED_BYTES (16 << 10)
#define KEPT_MODULE_MAX_BYTES (1L << 30)

static char directory[STAGE_PATH_MAX - NAME_MAX_BYTES];
/* For events and binaries. Files in memory count against the job's limit, so this is not scratch if that is memory. */
static char bulk_directory[sizeof(directory)];
static char counter_path[sizeof(directory)];
static bool scratch_is_memory, results_are_memory, bulk_is_detour;
static _Atomic uint64_t fact_count;
static uint32_t *_Atomic shown_fact_count;
static char process_name[40];

static void restore_errno(const int *saved)
{
	errno = *saved;
}
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) int saved_errno = errno

static void close_file(const int *fd)
{
	if (*fd >= 0)
		syscall(SYS_close, *fd);
}
#define AUTO_CLOSE __attribute__((cleanup(close_file)))

/* Returns a descriptor or -errno. */
static int open_path(const char *path, int flags)
{
	long fd = syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600);
	return fd < 0 ? -errno : (int)fd;
}

static int open_file(const char *parent, const char *name, const char *suffix, int flags)
{
	char path[STAGE_PATH_MAX];
	snprintf(path, sizeof(path), "%.927s/%.64s%.16s", parent, name, suffix);
	int fd = open_path(path, flags | O_NOFOLLOW);
	return fd == -ENOENT && parent == bulk_directory && !bulk_is_detour &&
	                       (!mkdir(bulk_directory, 0700) || errno == EEXIST)
	               ? open_path(path, flags | O_NOFOLLOW)
	               : fd;
}

static int open_thread_file(const char *parent, uint32_t thread, const char *suffix, int flags)
{
	char name[64];
	snprintf(name, sizeof(name), "%s.%u", process_name, thread);
	return open_file(parent, name, suffix, flags);
}

/* A write past `ulimit -f` would kill the program with SIGXFSZ. */
static bool within_file_limit(uint64_t bytes)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_FSIZE, &limit) || bytes <= limit.rlim_cur;
}

static int make_directories(void)
{
	if (!mkdir(directory, 0700) || errno == EEXIST)
		return 0;
	for (char *slash = strchr(directory + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		int failed = mkdir(directory, 0777) && errno != EEXIST;
		*slash = '/';
		if (failed)
			return -errno;
	}
	return mkdir(directory, 0700) && errno != EEXIST ? -errno : 0;
}

static void place_bulk(const char *experiment)
{
	bulk_is_detour = false;
	results_are_memory = scratch_is_memory = path_is_memory(directory);
	if (scratch_is_memory && stage_spill_path(bulk_directory, sizeof(bulk_directory), experiment, directory))
		results_are_memory = path_is_memory(experiment);
	else
		memcpy(bulk_directory, directory, sizeof(directory));
}

bool stage_detour_bulk(void)
{
	KEEP_ERRNO;
	char path[sizeof(bulk_directory)];
	struct stat parent;
	if (stat(SCRATCH_FALLBACK, &parent) || (parent.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH ||
	    path_is_memory(SCRATCH_FALLBACK) || !scratch_detour_path(path, sizeof(path), directory))
		return false;
	mkdir(path, 0700);
	bulk_is_detour = scratch_is_own_directory(path);
	if (bulk_is_detour)
		memcpy(bulk_directory, path, sizeof(path));
	return bulk_is_detour;
}

bool stage_is_memory(void)
{
	return scratch_is_memory;
}

bool stage_results_are_memory(void)
{
	return results_are_memory;
}

/* A byte in a file counts each. */
bool stage_count_map(uint64_t most)
{
	KEEP_ERRNO;
	AUTO_CLOSE int fd = open_file(directory, "maps", ".count", O_WRONLY | O_CREAT | O_APPEND);
	struct stat status;
	return fd >= 0 && !fstat(fd, &status) && (uint64_t)status.st_size < most &&
	       within_file_limit(status.st_size + 1) && syscall(SYS_write, fd, "", 1) == 1;
}

/* A process that cannot even say who it is would vanish without a word. */
static int create_facts(void)
{
	if (!within_file_limit(FACTS_RESERVED_BYTES))
		return -EFBIG;
	AUTO_CLOSE int fd = open_file(directory, process_name, FACTS_SUFFIX, O_WRONLY | O_CREAT | O_EXCL);
	if (fd < 0)
		return fd;
	bool is_full = syscall(SYS_fallocate, fd, FALLOC_FL_KEEP_SIZE, 0L, (long)FACTS_RESERVED_BYTES) &&
	               (errno == ENOSPC || errno == EDQUOT);
	return is_full ? -errno : 0;
}

static void note_boot(void)
{
	char id[40] = "";
	AUTO_CLOSE int fd = open_path("/proc/sys/kernel/random/boot_id", O_RDONLY);
	if (fd >= 0 && syscall(SYS_read, fd, id, sizeof(id) - 1) > 0)
		stage_fact(FACT_BOOT, "%.*s", (int)strcspn(id, "\n"), id);
}

int stage_open(const char *path, const char *experiment)
{
	KEEP_ERRNO;
	if (snprintf(directory, sizeof(directory), "%s", path) >= (int)sizeof(directory))
		return -ENAMETOOLONG;
	bool is_first = access(directory, F_OK);
	int error = make_directories();
	if (error)
		return error;
	char used[STAGE_PATH_MAX];
	if (is_first && stage_used_path(used, sizeof(used), experiment, directory))
		(void)!symlink("used", used);
	struct stat status;
	if (lstat(directory, &status))
		return -errno;
	if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())
		return -EPERM;
	place_bulk(experiment);
	if (!stage_counter_path(counter_path, sizeof(counter_path), experiment, directory))
		*counter_path = '\0';
	snprintf(process_name, sizeof(process_name), "%d-%llx", getpid(), (unsigned long long)clock_monotonic_ns());
	fact_count = 0;
	shown_fact_count = NULL;
	error = create_facts();
	if (!error)
		note_boot();
	return error;
}

/* Threads that race may show too few, which is no damage. */
static void show_fact_count(void)
{
	if (shown_fact_count)
		__atomic_store_n(shown_fact_count, guarded_count(fact_count), __ATOMIC_RELAXED);
}

static void append_fact(const char *key, const char *value)
{
	AUTO_CLOSE int fd = open_file(directory, process_name, FACTS_SUFFIX, O_WRONLY | O_APPEND);
	char sum[FACT_SUM_BYTES + 1];
	snprintf(sum, sizeof(sum), FACT_SUM_FORMAT, fact_sum(key, value));
	struct iovec parts[] = {
	        {sum, FACT_SUM_BYTES}, {(char *)key, strlen(key) + 1}, {(char *)value, strlen(value) + 1}};
	size_t bytes = parts[0].iov_len + parts[1].iov_len + parts[2].iov_len;
	struct stat status;
	if (fd >= 0 && !fstat(fd, &status) && within_file_limit(status.st_size + bytes))
		fact_count += syscall(SYS_writev, fd, parts, 3) == (long)bytes;
	show_fact_count();
}

void stage_count_facts_in(uint32_t *place)
{
	uint32_t *none = NULL;
	if (atomic_compare_exchange_strong(&shown_fact_count, &none, place))
		show_fact_count();
}

void stage_text_fact(const char *key, const char *text)
{
	KEEP_ERRNO;
	if (text)
		append_fact(key, text);
}

void stage_fact(const char *key, const char *format, ...)
{
	char value[STAGE_PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(value, sizeof(value), format, arguments);
	va_end(arguments);
	stage_text_fact(key, value);
}

static int reserve(int fd, size_t bytes)
{
	if (fd < 0)
		return fd;
	return within_file_limit(bytes) ? -posix_fallocate(fd, 0, (off_t)bytes) : -EFBIG;
}

int stage_map(uint32_t thread, bool in_scratch, size_t reserved, size_t length, void **map)
{
	KEEP_ERRNO;
	const char *parent = in_scratch ? directory : bulk_directory;
	AUTO_CLOSE int fd = open_thread_file(parent, thread, MAP_SUFFIX, O_RDWR | O_CREAT | O_EXCL);
	int error = reserve(fd, reserved);
	if (error)
		return error;
	*map = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return *map == MAP_FAILED ? -errno : 0;
}

int stage_reserve(uint32_t thread, size_t bytes)
{
	KEEP_ERRNO;
	AUTO_CLOSE int fd = open_thread_file(directory, thread, MAP_SUFFIX, O_RDWR);
	if (fd == -ENOENT && scratch_is_memory)
		fd = open_thread_file(bulk_directory, thread, MAP_SUFFIX, O_RDWR);
	return reserve(fd, bytes);
}

void *stage_map_job_counter(void)
{
	KEEP_ERRNO;
	/* Its name can be guessed, so it may be another user's. */
	AUTO_CLOSE int fd = open_path(counter_path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
	    status.st_nlink != 1 || reserve(fd, sizeof(uint64_t)))
		return NULL;
	void *counter = mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return counter == MAP_FAILED ? NULL : counter;
}

static bool is_nearly_full(int fd)
{
	struct statfs status;
	return !fstatfs(fd, &status) && status.f_blocks &&
	       status.f_bavail * status.f_bsize < MIN(status.f_blocks * status.f_bsize / 20, FREE_BYTES_KEPT);
}

int stage_write_events(uint32_t thread, const void *data, size_t bytes, uint64_t offset)
{
	KEEP_ERRNO;
	if (!within_file_limit(offset + bytes))
		return -EFBIG;
	AUTO_CLOSE int fd = open_thread_file(bulk_directory, thread, EVENTS_SUFFIX, O_WRONLY | O_CREAT);
	if (fd < 0)
		return fd;
	if (offset % AHEAD_BYTES == 0 && is_nearly_full(fd))
		return -ENOSPC;
	/* Allocating ahead halves the cost of a write. Where it fails, the write tells whether that matters. */
	if (offset && offset % AHEAD_BYTES == 0 && within_file_limit(offset + AHEAD_BYTES))
		syscall(SYS_fallocate, fd, FALLOC_FL_KEEP_SIZE, offset, AHEAD_BYTES);
	for (size_t done = 0; done < bytes;) {
		long written = syscall(SYS_pwrite64, fd, (const char *)data + done, bytes - done, offset + done);
		if (written < 0 && errno != EINTR)
			return -errno;
		done += written > 0 ? (size_t)written : 0;
	}
	return 0;
}

void stage_keep_module(const char *path, const char *id, bool of_any_owner)
{
	KEEP_ERRNO;
	AUTO_CLOSE int source = open_path(path, O_RDONLY);
	struct stat status;
	if (source < 0 || fstat(source, &status) || (!of_any_owner && status.st_uid != geteuid()) ||
	    status.st_size > KEPT_MODULE_MAX_BYTES || !within_file_limit(status.st_size))
		return;
	AUTO_CLOSE int copy = open_file(bulk_directory, id, MODULE_SUFFIX, O_WRONLY | O_CREAT | O_EXCL);
	if (copy < 0)
		return;
	for (off_t done = 0; done < status.st_size;)
		if (sendfile(copy, source, &done, status.st_size - done) <= 0) {
			syscall(SYS_ftruncate, copy, 0);
			return;
		}
}
