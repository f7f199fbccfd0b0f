/* The recorder of one thread. Only its owner touches it, and the owner's ticks unless it is busy with an open call. */
#pragma once

#include "common/log_format.h"
#include "runtime/omp/state.h"
#include "runtime/process.h"
#include "runtime/unwind/unwind.h"

#define STACK_MAX_FRAMES 1024
#define SITE_CACHE_BITS 10
#define SITE_CHECKS_MAX 128
#define SITE_CHECKS_AT_ONCE 4
#define CHECK_POOL 16384
#define SITE_WAYS 4

/* A return address further up the stack, and where it is. Its low half tells it from any other in that place. */
struct check {
	uint32_t offset; /* from the site's sp */
	uint32_t value;
};

/* A call site, as it was reached before. */
struct site {
	_Alignas(64) uintptr_t return_address;
	uintptr_t sp; /* 0 in modes without stacks */
	uintptr_t key;
	const struct check *checks;
	const struct check *checks_end;
	uint32_t context;
	uint32_t node;
	uint32_t sp_offset; /* from the sp that the wrapper gave to that of the caller's frame */
	uint8_t kind;
	bool deeper; /* the stack has more frames than are checked */
};
_Static_assert(sizeof(struct site) == 64, "one cache line");

#define SHORTCUT_BITS 9

/* The node that counts the messages of a peer, or of one size at one call. */
struct shortcut {
	uint64_t tag; /* 0 if it is unused */
	const struct node *node;
};

#define SCOPES_MAX 16384
#define CONTEXT_PAUSED UINT32_MAX

/* An open region. The first of a thread is its root. */
struct scope {
	uint32_t node;    /* 0 if it is not recorded */
	uint32_t context; /* the innermost node that is */
	enum node_kind kind;
	uint32_t suspended_node; /* its node while another OpenMP task runs */
	uintptr_t address;
	uintptr_t sp;          /* once the stack is above this, the region has been left */
	uintptr_t frame_limit; /* the frames up to here are inside it */
	uint64_t enter_ticks;
};

/* Where a wrapper was called from. `sp` may be that of a frame in between, as in a callback. */
struct caller {
	uintptr_t return_address;
	uintptr_t sp;
};

#define CALLER ((struct caller){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa()})

/* The order keeps what every call needs on the first cache lines. */
struct thread {                             // NOLINT(clang-analyzer-optin.performance.Padding)
	const struct thread_header *header; /* tally.h changes these two */
	const struct node *nodes;

	/* The call in progress. */
	struct caller caller; /* sp is 0 unless the thread is busy with a call */
	const struct site *site;
	uint32_t node;
	uint32_t awaited_call; /* plus one: the C function that a Fortran binding is about to call */
	uint32_t modules_epoch;
	uint32_t context; /* the innermost scope's, or CONTEXT_PAUSED */
	uint32_t gate;
	int handled_error; /* the code that an MPI error handler of the program was last given */
	struct scope *scope;

	/* The event buffer. */
	bool tracing;
	atomic_bool vacant; /* its thread has ended */
	uint32_t comm;
	uint64_t *cursor;
	const uint64_t *summed; /* the end of what the buffer's checksum covers */
	uint64_t *buffer;
	uint64_t *last_start; /* a record of any size may begin up to here; beyond, log_make_room() is due */
	uint64_t logged_ticks;
	uint64_t *after_enter; /* the cursor after the last RECORD_ENTER, while that may still become a RECORD_CALL */
	uint64_t discarded[RECORD_MAX_WORDS];

	struct caller binding_caller; /* of `awaited_call` */

	/* The call tree's hash table, of node ids. */
	uint32_t *slots;
	uint32_t slot_bits;
	uint32_t node_capacity;

	uint32_t index;
	uint32_t evictions;
	struct omp_state omp;
	uint32_t checks_used;
	struct thread *next;
	void *scratch;
	size_t scratch_bytes;
	uint64_t failed_call_ticks; /* when the call of `handled_error` began */

	struct site sites[(1U << SITE_CACHE_BITS) + SITE_WAYS];
	struct shortcut shortcuts[1U << SHORTCUT_BITS];
	struct check checks[CHECK_POOL];
	struct frame frames[STACK_MAX_FRAMES];
	struct scope scopes[SCOPES_MAX];
};

extern HIDDEN THREAD_LOCAL struct thread *self;

enum thread_origin {
	THREAD_MAIN,
	THREAD_OF_PROGRAM,
	THREAD_OF_MPI,
	THREAD_OF_OPENMP,
};

/* A thread gets its recorder late, at its first event or tick, but its time counts from here. */
void thread_note_birth(enum thread_origin creator);

/* Whether the calling thread is sampled only once it has shown that it does real work. */
bool thread_is_late(void);

/* Makes the calling thread retire when it ends. */
void thread_arm_retirement(void);

/* The calling thread ends, with its ticks stopped. Another may take over its recorder. */
void thread_retire(void);

/* Gives the calling thread a recorder if the process records, and returns it or NULL. Async-signal-safe. */
struct thread *thread_enrol(void);

/* Whether the calling thread was made inside an MPI call, or by such a thread. */
bool thread_belongs_to_mpi(void);

void *thread_grow_scratch(struct thread *thread, size_t bytes);

/* Returns memory for the call in progress, or NULL if it is short. */
INLINE void *thread_scratch(struct thread *thread, size_t bytes)
{
	return likely(bytes <= thread->scratch_bytes) ? thread->scratch : thread_grow_scratch(thread, bytes);
}

/* The newest recorder of the process; `next` leads to the others. */
const struct thread *threads_first(void);

/* Where the nodes begin in a thread's map. */
size_t thread_nodes_offset(void);

/* In the child of a fork: the recorders are the parent's. */
void threads_forget(void);
