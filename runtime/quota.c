#include "runtime/quota.h"

#include "runtime/process.h"
#include "runtime/stage.h"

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
	uint64_t before = atomic_fetch_add(used_bytes(), bytes);
	uint64_t limit = stage_limit_bytes(process.max_trace_bytes);
	return before + bytes <= limit ? QUOTA_GRANTED : before <= limit ? QUOTA_JUST_SPENT : QUOTA_SPENT;
}
