#include "runtime/sample/counters.h"

#include "runtime/log.h"
#include "runtime/own_code.h"
#include "runtime/sample/hardware.h"
#include "runtime/sample/series.h"
#include "runtime/sample/usage.h"
#include "runtime/unwind/arch.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define INTERVAL_NS 100000000

/* The whole process is read by whichever thread finds that due. */
static struct {
	_Atomic(struct series *) series;
	atomic_bool is_being_read;
	_Atomic uint64_t interval; /* of the last reading */
	uint64_t spacing_ticks;
	_Atomic uint64_t resident_bytes, peak_bytes;
	_Atomic uint64_t hardware[HARDWARE_COUNTERS];
} whole;

static THREAD_LOCAL struct {
	uint64_t interval;
	uint64_t hardware[HARDWARE_COUNTERS];
	uint64_t logged[COUNTER_PEAK_BYTES];
	bool has_tried_hardware;
	bool has_hardware;
} own;

/* A node's processes all read at the same moments, so ranks that wait for each other lose that time only once. */
static uint64_t current_interval(void)
{
	return clock_monotonic_ns() / INTERVAL_NS;
}

static void read_usage(int who, uint64_t *values)
{
	struct rusage usage = {0};
	syscall(SYS_getrusage, who, &usage);
	values[COUNTER_CPU_NS] = usage_cpu_ns(&usage);
	values[COUNTER_VOLUNTARY_SWITCHES] = usage.ru_nvcsw;
	values[COUNTER_INVOLUNTARY_SWITCHES] = usage.ru_nivcsw;
}

static void take_kibibytes(const char *status, const char *label, _Atomic uint64_t *bytes)
{
	const char *at = strstr(status, label);
	if (!at)
		return;
	uint64_t kibibytes = 0;
	for (; *at && *at != 'k'; at++)
		if (*at >= '0' && *at <= '9')
			kibibytes = kibibytes * 10 + (*at - '0');
	*bytes = kibibytes << 10;
}

/* Not getrusage()'s peak, which may be that of the program before the exec. Without a descriptor the old values stay.
 */
static void read_memory(void)
{
	static char status[8192];
	long fd = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	long length = syscall(SYS_read, fd, status, sizeof(status) - 1);
	syscall(SYS_close, fd);
	status[MAX(length, 0)] = '\0';
	take_kibibytes(status, "\nVmRSS:", &whole.resident_bytes);
	take_kibibytes(status, "\nVmHWM:", &whole.peak_bytes);
}

static void read_process(void)
{
	if (!whole.series || atomic_exchange(&whole.is_being_read, true))
		return;
	read_memory();
	struct reading reading = {.ticks = now_ticks(),
	                          .values = {[COUNTER_RESIDENT_BYTES] = whole.resident_bytes,
	                                     [COUNTER_PEAK_BYTES] = whole.peak_bytes,
	                                     [COUNTER_INSTRUCTIONS] = whole.hardware[0],
	                                     [COUNTER_CYCLES] = whole.hardware[1]}};
	read_usage(RUSAGE_SELF, reading.values);
	series_add(whole.series, &reading, &whole.spacing_ticks);
	whole.interval = current_interval();
	whole.is_being_read = false;
}

/* Counts that were scaled up can go back a little. */
static void collect_hardware(void)
{
	uint64_t counts[HARDWARE_COUNTERS];
	if (!own.has_hardware || !hardware_read(counts))
		return;
	for (int i = 0; i < HARDWARE_COUNTERS; i++)
		if (counts[i] > own.hardware[i]) {
			whole.hardware[i] += counts[i] - own.hardware[i];
			own.hardware[i] = counts[i];
		}
}

static void log_reading(struct thread *thread)
{
	uint64_t values[COUNTER_PEAK_BYTES] = {[COUNTER_RESIDENT_BYTES] = whole.resident_bytes,
	                                       [COUNTER_INSTRUCTIONS] = own.hardware[0],
	                                       [COUNTER_CYCLES] = own.hardware[1]};
	read_usage(RUSAGE_THREAD, values);
	uint64_t *record = log_append(thread, READING_WORDS);
	record[0] = record_head(RECORD_READING, own.has_hardware);
	record[1] = now_ticks();
	HEADER_SET(thread, tick_ticks, record[1]);
	own.logged[COUNTER_RESIDENT_BYTES] = 0;
	for (int counter = 0; counter < COUNTER_PEAK_BYTES; counter++) {
		record[2 + counter] = values[counter] - own.logged[counter];
		own.logged[counter] = values[counter];
	}
	own.interval = current_interval();
	log_commit(thread);
}

/* A busy thread leaves its log alone while the real function runs, however long that takes. */
static bool can_log(const struct thread *thread, const void *ucontext)
{
	if (!thread->caller.sp)
		return true;
	uintptr_t pc = *(const uintptr_t *)((const char *)ucontext + arch_context_offset(ARCH_PC));
	return thread->header->call.node && !is_strail(pc);
}

void counters_start_thread(struct thread *thread)
{
	struct series *none = NULL;
	if (atomic_compare_exchange_strong(&whole.series, &none, &tally_header(thread)->series))
		read_process();
}

void counters_tick(struct thread *thread, const void *ucontext)
{
	/* Only now, so that short-lived threads do not pay for them. */
	if (!own.has_tried_hardware) {
		own.has_tried_hardware = true;
		own.has_hardware = hardware_start();
		tally_header(thread)->series.has_hardware |= own.has_hardware;
	}
	collect_hardware();
	uint64_t interval = current_interval();
	if (interval > whole.interval)
		read_process();
	if (thread->tracing && interval > own.interval && can_log(thread, ucontext))
		log_reading(thread);
}

void counters_end(struct thread *thread, bool ends_process)
{
	collect_hardware();
	if (ends_process)
		read_process();
	else
		hardware_stop();
	if (!thread || !thread->tracing || thread->caller.sp)
		return;
	tally_open(thread);
	log_reading(thread);
	tally_close(thread);
}

void counters_forget(void)
{
	if (!whole.series)
		return;
	hardware_forget();
	memset(&whole, 0, sizeof(whole));
	memset(&own, 0, sizeof(own));
}
