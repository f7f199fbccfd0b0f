#include "view/digest.h"

#include "common/headroom.h"
#include "view/index_series.h"

#include <sys/mman.h>

/* A pass over more would burden a shared machine, and seldom fit. */
#define MOST_INDEX_BYTES (4ULL << 30)
#define MOST_SUBJECTS 64
#define MOST_BYTES (2 * (size_t)MOST_DIGEST_BYTES)
/* Subjects that do not fit together would push each other out for ever, so each time they wait this much longer. */
#define BACKOFF 4

struct digest {
	struct digest_order order;
	digest_builder build;
	uint64_t requests, enough_requests;
	bool was_started;
	GBytes *content;
};

/* All open traces share the room, and one digest is built at a time. */
static struct {
	GMutex lock;
	GCond is_idle;
	GQueue all; /* the last used comes first */
	struct digest *building;
} digests;

bool digest_pays(const struct query *query, bool visits_many)
{
	uint64_t size = query->timeline->header->size;
	/* At the last level the files stay as they are. */
	return query->status.level == INDEX_OVERLAY &&
	       (query->digests_all || (visits_many && size >= CACHED_BYTES && size <= MOST_INDEX_BYTES));
}

static void drop(GList *link)
{
	g_autofree struct digest *digest = link->data;
	g_queue_delete_link(&digests.all, link);
	g_bytes_unref(digest->order.subject);
	g_bytes_unref(digest->content);
}

static void push_out(struct digest *digest)
{
	g_bytes_unref(g_steal_pointer(&digest->content));
	digest->was_started = false;
	digest->requests = 0;
	digest->enough_requests *= BACKOFF;
}

static void make_room(void)
{
	size_t bytes = 0, count = 0;
	for (GList *link = digests.all.head, *next; link; link = next) {
		struct digest *digest = link->data;
		size_t size = digest->content ? g_bytes_get_size(digest->content) : 0;
		next = link->next;
		if (digest != digests.building && ++count > MOST_SUBJECTS)
			drop(link);
		else if (bytes + size > MOST_BYTES)
			push_out(digest);
		else
			bytes += size;
	}
}

/*
 * Past `ulimit -v` GLib would end the server, and past a cgroup's limit the kernel. A builder's array doubles, and
 * queries need some too.
 */
static bool has_memory(void)
{
	size_t size = 3 * (size_t)MOST_DIGEST_BYTES;
	if (headroom_now_bytes() < size)
		return false;
	void *trial = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return trial != MAP_FAILED && !munmap(trial, size);
}

static void *build_digest(void *context)
{
	struct digest *digest = context;
	GBytes *content = has_memory() ? digest->build(&digest->order) : NULL;
	g_mutex_lock(&digests.lock);
	digest->content = content;
	digests.building = NULL;
	make_room();
	g_cond_broadcast(&digests.is_idle);
	g_mutex_unlock(&digests.lock);
	return NULL;
}

static void start(struct digest *digest)
{
	GThread *thread = g_thread_try_new("digest", build_digest, digest, NULL);
	if (!thread)
		return;
	digest->was_started = true;
	digests.building = digest;
	g_thread_unref(thread);
}

static struct digest *take_out(const struct query *query, digest_builder build, GBytes *subject)
{
	for (GList *link = digests.all.head; link; link = link->next) {
		struct digest *digest = link->data;
		if (digest->order.source.trace == query->trace && digest->build == build &&
		    g_bytes_equal(digest->order.subject, subject)) {
			g_queue_delete_link(&digests.all, link);
			return digest;
		}
	}
	struct digest *digest = g_new0(struct digest, 1);
	digest->order.source =
	        (struct query){query->trace, query->functions, .timeline = query->timeline, .overlay = query->overlay};
	digest->order.subject = g_bytes_ref(subject);
	digest->build = build;
	digest->enough_requests = REQUESTS_FOR_A_DIGEST;
	return digest;
}

GBytes *digest_find(const struct query *query, digest_builder build, const void *subject, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new(subject, size);
	g_mutex_lock(&digests.lock);
	struct digest *digest = take_out(query, build, bytes);
	g_queue_push_head(&digests.all, digest);
	if (!digest->was_started && ++digest->requests >= digest->enough_requests && !digests.building)
		start(digest);
	GBytes *content = digest->content ? g_bytes_ref(digest->content) : NULL;
	make_room();
	g_mutex_unlock(&digests.lock);
	return content;
}

void digests_wait(void)
{
	g_mutex_lock(&digests.lock);
	while (digests.building)
		g_cond_wait(&digests.is_idle, &digests.lock);
	g_mutex_unlock(&digests.lock);
}

void digests_forget(const struct trace *trace)
{
	g_mutex_lock(&digests.lock);
	while (digests.building && digests.building->order.source.trace == trace) {
		digests.building->order.is_cancelled = true;
		g_cond_wait(&digests.is_idle, &digests.lock);
	}
	for (GList *link = digests.all.head, *next; link; link = next) {
		next = link->next;
		if (((const struct digest *)link->data)->order.source.trace == trace)
			drop(link);
	}
	g_mutex_unlock(&digests.lock);
}
