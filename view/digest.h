/*
 * A digest is what one subject, such as a function, has in the whole trace, arranged in memory so that any range of it
 * is quick. It is built in the background once the subject is asked for repeatedly; until then the index answers.
 */
#pragma once

#include "view/query_parameters.h"

#include <stdatomic.h>

#define MOST_DIGEST_BYTES (256 << 20)
/* Looking at a subject once or twice must not cost a pass over the index. */
#define REQUESTS_FOR_A_DIGEST 3

struct digest_order {
	struct query source; /* has only the trace, its functions and the files */
	GBytes *subject;
	atomic_bool is_cancelled;
};

/* Returns NULL if it gives up. */
typedef GBytes *(*digest_builder)(const struct digest_order *order);

/* A builder asks this now and then, with the bytes that it holds. */
static inline bool digest_gives_up(const struct digest_order *order, size_t size)
{
	return size > MOST_DIGEST_BYTES || order->is_cancelled;
}

/* Whether the index is so large, and a query visits so many locations, that a digest is worth its memory. */
bool digest_pays(const struct query *query, bool visits_many);

/* Returns a reference to it, or NULL if it is not there, or not yet. */
GBytes *digest_find(const struct query *query, digest_builder build, const void *subject, size_t size);

/* Returns when none is being built. */
void digests_wait(void);

/* No query of this trace may be running. */
void digests_forget(const struct trace *trace);
