/* How far the job is from the limit of its memory cgroup. Async-signal-safe; errno may change. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CGROUP_PATH_MAX 512

struct headroom {
	const struct cgroup_version *version;
	char cgroup[CGROUP_PATH_MAX];
	uint64_t limit_bytes;
};

/* Looks for the tightest limit on this process, and returns it in bytes; 0 if there is none. /proc and /sys are in
 * `root`. */
uint64_t headroom_find_limit(struct headroom *headroom, const char *root);

/*
 * What the job can still take before the kernel kills one of its processes. Only exact below `enough_bytes`, and
 * UINT64_MAX where it is not known.
 */
uint64_t headroom_bytes(const struct headroom *headroom, uint64_t enough_bytes);

/* Both at once, and exact. */
uint64_t headroom_now_bytes(void);

/* Files there count against the limit, and do not give way. */
bool path_is_memory(const char *path);
