#include "common/headroom.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#define TEXT_BYTES 2048
/* Version 1 gives a huge number for none. */
#define LIMIT_MAX_BYTES (1ULL << 60)

/* Arrays, as pointers would have to be relocated in every command of a job. */
static const struct cgroup_version {
	char line[12]; /* in /proc/self/cgroup, before the path */
	char mount[24];
	char limit[24];
	char usage[24];
	char cache[2][24]; /* in memory.stat; files in a tmpfs are not among these */
} versions[] = {
        {":memory:",
         "/sys/fs/cgroup/memory",
         "memory.limit_in_bytes",
         "memory.usage_in_bytes",
         {"\ntotal_active_file ", "\ntotal_inactive_file "}},
        {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", {"\nactive_file ", "\ninactive_file "}},
};

/* Returns `text`, which is empty if the file cannot be read. */
static char *read_text(const char *directory, const char *name, char *text, size_t room)
{
	char path[CGROUP_PATH_MAX + 32];
	snprintf(path, sizeof(path), "%s/%s", directory, name);
	long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	long length = fd < 0 ? 0 : syscall(SYS_read, fd, text, room - 1);
	if (fd >= 0)
		syscall(SYS_close, fd);
	text[MAX(length, 0)] = '\0';
	return text;
}

static uint64_t read_number(const char *directory, const char *name)
{
	char text[32];
	return strtoull(read_text(directory, name, text, sizeof(text)), NULL, 10);
}

/* Returns NULL if there is none. */
static const struct cgroup_version *find_own_cgroup(const char *root, char *path)
{
	char text[TEXT_BYTES];
	read_text(root, "proc/self/cgroup", text, sizeof(text));
	for (size_t i = 0; i < sizeof(versions) / sizeof(*versions); i++) {
		const char *own = strstr(text, versions[i].line);
		if (!own)
			continue;
		own += strlen(versions[i].line);
		int length = snprintf(path, CGROUP_PATH_MAX, "%s%s%.*s", root, versions[i].mount,
		                      (int)strcspn(own, "\n"), own);
		return length < CGROUP_PATH_MAX ? &versions[i] : NULL;
	}
	return NULL;
}

/* Of equal limits the outer one counts, as more is charged to it: Slurm gives a job and its step the same. */
uint64_t headroom_find_limit(struct headroom *headroom, const char *root)
{
	char path[CGROUP_PATH_MAX];
	const struct cgroup_version *version = headroom->version = find_own_cgroup(root, path);
	headroom->limit_bytes = 0;
	for (; version && strlen(path) >= strlen(root) + strlen(version->mount); *strrchr(path, '/') = '\0') {
		uint64_t bytes = read_number(path, version->limit);
		if (bytes && bytes <= (headroom->limit_bytes ?: LIMIT_MAX_BYTES)) {
			headroom->limit_bytes = bytes;
			memcpy(headroom->cgroup, path, sizeof(path));
		}
	}
	return headroom->limit_bytes;
}

uint64_t headroom_bytes(const struct headroom *headroom, uint64_t enough_bytes)
{
	const struct cgroup_version *version = headroom->version;
	uint64_t used = headroom->limit_bytes ? read_number(headroom->cgroup, version->usage) : 0;
	if (!used)
		return UINT64_MAX;
	uint64_t room = headroom->limit_bytes - MIN(used, headroom->limit_bytes);
	if (room >= enough_bytes)
		return room;
	/* The page cache fills any limit, and gives way. */
	char text[TEXT_BYTES];
	read_text(headroom->cgroup, "memory.stat", text, sizeof(text));
	for (int i = 0; i < 2; i++) {
		const char *line = strstr(text, version->cache[i]);
		if (!line)
			return UINT64_MAX;
		room += strtoull(line + strlen(version->cache[i]), NULL, 10);
	}
	return room;
}

uint64_t headroom_now_bytes(void)
{
	struct headroom headroom;
	headroom_find_limit(&headroom, "");
	return headroom_bytes(&headroom, UINT64_MAX);
}

bool path_is_memory(const char *path)
{
	struct statfs status;
	return !statfs(path, &status) && (status.f_type == TMPFS_MAGIC || status.f_type == RAMFS_MAGIC);
}
