/* Any OTF2 archive as dense tables and, for each location, a well-formed stream of events. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define TRACE_NONE UINT32_MAX
/* Later times, which only a damaged archive has, count as this one. */
#define TRACE_LATEST_NS (INT64_MAX / 4)

enum region_kind {
	REGION_PROGRAM,
	REGION_ARTIFICIAL,
	REGION_SAMPLED,
	REGION_INSTRUMENTED,
	REGION_NAMED,
	REGION_MPI,
	REGION_OPENMP,
	REGION_IO,
	REGION_DEVICE,  /* a kernel, or a call of CUDA, HIP and the like */
	REGION_BETWEEN, /* only in an analysis: the time between two calls */
};

/* What the analysis has to know of a region beyond its kind. */
enum region_role {
	REGION_PLAIN,
	REGION_INIT,
	REGION_FINALIZE,
	REGION_POLL,  /* MPI_Test* and the probes that do not block */
	REGION_PROBE, /* those that do */
	REGION_SYNCHRONOUS_SEND,
	REGION_CLOCK,
	REGION_MPI_FILE,
	REGION_WINDOW_POST,
	REGION_WINDOW_START,
	REGION_WINDOW_COMPLETE,
	REGION_WINDOW_WAIT,
	REGION_TEAM_BARRIER,
	REGION_TEAM_OVERHEAD, /* waiting for locks and tasks */
};

struct trace_region {
	const char *name;
	const char *file; /* NULL where unknown */
	uint32_t line;
	enum region_kind kind;
	enum region_role role;
};

struct trace_site {
	const char *text; /* as in a profile: solver.c:88, or solve+0x1f */
	const char *file; /* as the archive has it */
	uint32_t line;    /* 0 where unknown */
};

/* A frame of a stack. A parent's index is below its children's. */
struct trace_context {
	uint32_t parent, region;
	uint32_t site;   /* the place inside this frame's own function */
	bool is_inlined; /* it is part of its parent's frame, also in the archive */
};

enum location_kind {
	LOCATION_THREAD,
	LOCATION_DEVICE,
	LOCATION_COUNTERS,
};

struct trace_location {
	uint64_t archive_id;
	uint64_t size; /* a guess at its events, for sharing out work */
	const char *name;
	uint32_t rank, thread;
	enum location_kind kind;
};

/* Its index is its rank. Its locations are adjacent, the main thread first; it has at least one. */
struct trace_process {
	const char *node;
	uint32_t first_location, location_count;
};

/* A communicator, a window or a group. */
struct trace_group {
	const char *name;
	const uint32_t *ranks; /* those of the world; NULL for MPI_COMM_SELF and teams */
	uint32_t size;
	const struct trace_group *other_side; /* of an intercommunicator */
};

struct trace_counter {
	const char *name, *unit;
	bool accumulates; /* so users want its rate */
};

/* From `at_ns` on a location's times are later by `shift_ns`, which builds up from `ramp_ns` and then fades. */
struct clock_jump {
	int64_t ramp_ns, at_ns, shift_ns;
};

struct trace {
	char *path;               /* of the anchor file */
	const char *creator;      /* NULL where unknown */
	int64_t length_ns;        /* as declared; events may go past it */
	double start_time;        /* Unix seconds, or 0 */
	uint64_t events;          /* as declared */
	int64_t sample_period_ns; /* 0 where unknown */
	bool has_mpi;

	struct trace_process *processes;
	struct trace_location *locations;
	struct trace_region *regions; /* names may repeat */
	struct trace_site *sites;
	struct trace_context *contexts;
	struct trace_group *comms, *windows, *groups;
	struct trace_counter *counters;
	uint32_t process_count, location_count, region_count, site_count, context_count;
	uint32_t comm_count, window_count, group_count, counter_count;

	GArray **jumps; /* of struct clock_jump for each location, or NULL; trace_read() applies them */
	struct trace_archive *archive;
};

enum event_kind {
	EVENT_ENTER,
	EVENT_LEAVE,
	EVENT_SAMPLE,
	EVENT_SEND,
	EVENT_RECEIVE,
	EVENT_SEND_START,
	EVENT_SEND_DONE,
	EVENT_RECEIVE_START,
	EVENT_RECEIVE_DONE,
	EVENT_CANCELLED,
	EVENT_COLLECTIVE_BEGIN,
	EVENT_COLLECTIVE_END,
	EVENT_COLLECTIVE_START, /* non-blocking */
	EVENT_COLLECTIVE_DONE,
	EVENT_WINDOW_COLLECTIVE_END, /* follows an EVENT_COLLECTIVE_BEGIN; its comm is a window */
	EVENT_WINDOW_GROUP_SYNC,
	EVENT_WINDOW_LOCK,
	EVENT_WINDOW_UNLOCK,
	EVENT_WINDOW_TRANSFER,
	EVENT_FORK,
	EVENT_JOIN,
	EVENT_TEAM_BEGIN,
	EVENT_TEAM_END,
	EVENT_ACQUIRE,
	EVENT_RELEASE,
	EVENT_FILE_TRANSFER,
	EVENT_COUNTER,
	EVENT_PROGRAM_BEGIN,
	EVENT_MEASUREMENT_OFF,
	EVENT_MEASUREMENT_ON,
	EVENT_OTHER, /* only its time counts: a thread's begin or end */
};

/* Indexes are valid, or TRACE_NONE where a comment allows it. */
struct event {
	int64_t time_ns; /* since the start of the trace; never decreases */
	enum event_kind kind;
	union {
		/* Enter, leave and sample. A sample's site is where it fell, and that of a call is in its caller. */
		struct {
			uint32_t region;
			uint32_t site, context; /* or none */
			uint64_t calls;         /* more than 1 for folded ones */
		} call;
		/* Of a start or an end without a message, only the request is set. */
		struct {
			uint32_t peer; /* a rank of the world, or none */
			uint32_t comm, tag;
			uint64_t bytes, request;
		} message;
		struct {
			uint32_t operation; /* an OTF2_CollectiveOp */
			uint32_t comm;
			uint32_t root; /* a rank of the world, or none */
			uint64_t sent, received, request;
		} collective;
		struct {
			uint32_t index;
			uint32_t target; /* a rank of the world, or none for all; a group for EVENT_WINDOW_GROUP_SYNC */
			bool is_exclusive;
			uint64_t sent, received;
		} window;
		struct {
			uint32_t id, order;
		} lock;
		struct {
			uint64_t read, written;
		} file;
		struct {
			uint32_t index;
			double value; /* in the counter's unit */
		} counter;
		uint32_t team;       /* a comm */
		const char *program; /* lives as long as the trace */
	};
};

/* What trace_read() found wrong, and mended or left out. */
struct trace_flaws {
	uint64_t events; /* records read, whatever their kind */
	uint64_t unclosed_regions, stray_leaves, backward_times, undefined_references;
	uint64_t miscounted;        /* 1 if the definitions give another number of events */
	uint64_t lacks_definitions; /* 1 if it has events but no such file of its own, which some tools never write */
};

typedef void (*trace_consumer)(const struct event *events, size_t count, void *context);

/* Reads the definitions. The error says why the file is no archive, or a damaged one. */
struct trace *trace_open(const char *anchor_path, GError **error);

/*
 * Hands over a location's events in batches, with every enter matched by a leave. Any number of threads may read at
 * once; each holds one file open. A missing or truncated file is an error.
 */
gboolean trace_read(const struct trace *trace, uint32_t location, trace_consumer consume, void *context,
                    struct trace_flaws *flaws, GError **error);

/* As in the `kind` column of a profile. */
const char *trace_kind_name(enum region_kind kind);

/* Changes with the anchor and with the size of any file of the archive, but not in a copy. */
char *trace_fingerprint(const char *anchor_path);

/* Tells more than that, for an archive that has not been copied. */
struct trace_state {
	char fingerprint[96];
	int64_t anchor_changed_ns;
	int64_t files_changed; /* a hash of the other files' times of change */
};

struct trace_state trace_state(const char *anchor_path);

static inline bool trace_state_holds(const struct trace_state *then, const struct trace_state *now)
{
	return g_str_equal(then->fingerprint, now->fingerprint) &&
	       (then->anchor_changed_ns != now->anchor_changed_ns || then->files_changed == now->files_changed);
}

void trace_set_jumps(struct trace *trace, uint32_t location, const struct clock_jump *jumps, size_t count);
void trace_clear_jumps(struct trace *trace);

void trace_free(struct trace *trace);
typedef struct trace Trace;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_free)
