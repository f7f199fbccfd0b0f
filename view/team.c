#include "view/team.h"

#include "common/parallel.h"

#include <stdbool.h>

/* Waking a helper, and bringing its caches up, takes a good part of this. */
#define WORTH_HELP_US 200

struct job {
	GMutex lock;
	GCond has_ended;
	unsigned first, end; /* of the items that nobody has taken */
	unsigned helpers, at_work;
	team_task task;
	void *context;
};

static void job_clear(void *shared)
{
	struct job *job = shared;
	g_mutex_clear(&job->lock);
	g_cond_clear(&job->has_ended);
}

/* It may come long after the job has ended. */
static void help(void *shared, G_GNUC_UNUSED void *unused)
{
	struct job *job = shared;
	g_mutex_lock(&job->lock);
	unsigned member = ++job->helpers;
	job->at_work++;
	while (job->first < job->end) {
		unsigned item = --job->end;
		g_mutex_unlock(&job->lock);
		job->task(item, member, job->context);
		g_mutex_lock(&job->lock);
	}
	job->at_work--;
	g_cond_signal(&job->has_ended);
	g_mutex_unlock(&job->lock);
	g_atomic_rc_box_release_full(job, job_clear);
}

static void *start_pool(G_GNUC_UNUSED void *unused)
{
	return g_thread_pool_new(help, NULL, MIN((int)parallel_cpus(), TEAM_MEMBERS) - 1, TRUE, NULL);
}

static void call_helpers(struct job *job)
{
	static GOnce once = G_ONCE_INIT;
	GThreadPool *pool = g_once(&once, start_pool, NULL);
	for (guint left = pool ? g_thread_pool_get_num_threads(pool) : 0; left; left--)
		g_thread_pool_push(pool, g_atomic_rc_box_acquire(job), NULL);
}

void team_run(unsigned items, team_task task, void *context)
{
	struct job *job = g_atomic_rc_box_new(struct job);
	*job = (struct job){.end = items, .task = task, .context = context};
	int64_t start_us = g_get_monotonic_time();
	bool is_alone = true;
	g_mutex_init(&job->lock);
	g_cond_init(&job->has_ended);
	g_mutex_lock(&job->lock);
	while (job->first < job->end) {
		unsigned item = job->first++, done = item + 1;
		g_mutex_unlock(&job->lock);
		task(item, 0, context);
		if (is_alone && (g_get_monotonic_time() - start_us) * (items - done) > (int64_t)WORTH_HELP_US * done) {
			is_alone = false;
			call_helpers(job);
		}
		g_mutex_lock(&job->lock);
	}
	while (job->at_work)
		g_cond_wait(&job->has_ended, &job->lock);
	g_mutex_unlock(&job->lock);
	g_atomic_rc_box_release_full(job, job_clear);
}
