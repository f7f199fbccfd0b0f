#include "merge/lock.h"

#include "merge/host.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#define HEARTBEAT_S 3
#define ABANDONED_S 30
#define RETRY_US 5000

struct lock {
	char *path;
	GAsyncQueue *stop;
	GThread *heart;
};

static void *beat(void *shared)
{
	struct lock *lock = shared;
	while (!g_async_queue_timeout_pop(lock->stop, (guint64)HEARTBEAT_S * G_USEC_PER_SEC))
		lutimes(lock->path, NULL);
	return NULL;
}

/* Process ids mean something only within one boot and one namespace. */
static char *pid_scope(void)
{
	g_autofree char *namespace = g_file_read_link("/proc/self/ns/pid", NULL);
	return g_strdup_printf("%s %s ", host_boot_id(), namespace ? namespace : "");
}

static bool is_abandoned(const char *path, const char *scope)
{
	g_autofree char *holder = g_file_read_link(path, NULL);
	struct stat status;
	if (!holder || lstat(path, &status))
		return false;
	if (g_str_has_prefix(holder, scope) && !host_process_runs(g_ascii_strtoll(holder + strlen(scope), NULL, 10))) {
		/* It may just have released the lock and ended. */
		g_autofree char *holder_now = g_file_read_link(path, NULL);
		return !g_strcmp0(holder, holder_now);
	}
	return time(NULL) - status.st_mtime > ABANDONED_S;
}

/* An abandoned lock is never removed, which two waiters could not do safely: all move on to the next name. */
struct lock *lock_take(const char *path)
{
	g_autofree char *scope = pid_scope();
	g_autofree char *holder = g_strdup_printf("%s%d", scope, getpid());
	for (unsigned generation = 0;;) {
		g_autofree char *name = g_strdup_printf("%s.lock%u", path, generation);
		if (!symlink(holder, name)) {
			struct lock *lock = g_new(struct lock, 1);
			*lock = (struct lock){g_steal_pointer(&name), g_async_queue_new(), NULL};
			lock->heart = g_thread_try_new(NULL, beat, lock, NULL);
			return lock;
		}
		if (errno != EEXIST)
			return NULL;
		if (is_abandoned(name, scope))
			generation++;
		else
			g_usleep(RETRY_US);
	}
}

void lock_release(struct lock *lock)
{
	g_async_queue_push(lock->stop, lock);
	if (lock->heart)
		g_thread_join(lock->heart);
	unlink(lock->path);
	g_async_queue_unref(lock->stop);
	g_free(lock->path);
	g_free(lock);
}
