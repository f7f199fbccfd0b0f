#include "runtime/quota.h"

#include "common/headroom.h"
#include "runtime/process.h"
#include "runtime/stage.h"

#include <errno.h>
#include <sys/param.h>

/* Logs in memory, and a trace whose result will be, take at most this part of the job's limit. */
#define MEMORY_SHARE 16
/* Memory is never given back, as a program can take its last page faster than we could notice. So these are small. */
#define MAP_BYTES_PER_CPU (4ULL << 20)
#define EVENT_BYTES_IN_MEMORY (2ULL << 20)
/* With less than a share free, or than this, nothing is added. */
#define MARGIN_MIN_BYTES (16ULL << 20)

/* All 0 unless scratch is memory and the job has a limit. */
static uint64_t share_bytes, margin_bytes;
static uint64_t most_event_bytes; /* 0 for any number */
static bool events_are_memory;
static struct headroom headroom;

void quota_start(void)
{
	if (!stage_is_memory())
		return;
	int saved_errno = errno;
	uint64_t enforced = headroom_find_limit(&headroom, ""), granted = (uint64_t)MAX(launched.node_mib, 0) << 20;
	share_bytes = (enforced && granted ? MIN(enforced, granted) : MAX(enforced, granted)) / MEMORY_SHARE;
	margin_bytes = enforced ? MAX(enforced / MEMORY_SHARE, MARGIN_MIN_BYTES) : 0;
	if (share_bytes && stage_results_are_memory()) {
		events_are_memory = !stage_detour_bulk();
		most_event_bytes = events_are_memory ? MIN(share_bytes, EVENT_BYTES_IN_MEMORY) : share_bytes;
	}
	errno = saved_errno;
}

static bool is_near_limit(void)
{
	int saved_errno = errno;
	bool is_near = margin_bytes && headroom_bytes(&headroom, margin_bytes) < margin_bytes;
	errno = saved_errno;
	return is_near;
}

static _Atomic uint64_t *used_bytes(void)
{
	static _Atomic(_Atomic uint64_t *) counter;
	/* Where the node's counter cannot be had, a process still keeps to the limit by itself. */
	static _Atomic uint64_t own_counter;
	if (!counter) {
		_Atomic uint64_t *shared = stage_map_job_counter();
		counter = shared ? shared : &own_counter;
	}
	return counter;
}

enum quota_answer quota_take(size_t bytes)
{
	if (events_are_memory && is_near_limit())
		return QUOTA_NO_MEMORY;
	uint64_t before = atomic_fetch_add(used_bytes(), bytes), limit = process.max_trace_bytes;
	if (most_event_bytes && most_event_bytes < limit && before + bytes > most_event_bytes)
		return QUOTA_NO_MEMORY;
	return before + bytes <= limit ? QUOTA_GRANTED : before <= limit ? QUOTA_JUST_SPENT : QUOTA_SPENT;
}

/* Maps outlast their processes, so a script of many programs would fill memory with them. */
bool quota_scratch_takes_map(size_t bytes)
{
	if (!share_bytes)
		return true;
	uint64_t most = launched.node_cpus > 0 ? MIN(share_bytes, launched.node_cpus * MAP_BYTES_PER_CPU) : share_bytes;
	return !is_near_limit() && stage_count_map(most / bytes);
}
