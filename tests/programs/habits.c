/* What programs do to their processes and threads. Built as a library too, whose constructor starts a thread. */
#include "clock.h"
#include "scenario.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

NOINLINE void *work(void *milliseconds);
NOINLINE void *work(void *milliseconds)
{
	burn((double)(long)milliseconds / 1000);
	return NULL;
}

#ifdef AS_LIBRARY

static pthread_t pool;

__attribute__((constructor)) static void start_pool(void)
{
	REQUIRE(!pthread_create(&pool, NULL, work, (void *)300));
}

__attribute__((destructor)) static void stop_pool(void)
{
	pthread_join(pool, NULL);
}

#else

/* MILLISECONDS */
static void just_work(void)
{
	work((void *)number_argument(0));
}

static int work_in_c11(void *milliseconds)
{
	work(milliseconds);
	return -7;
}

static void c11(void)
{
	thrd_t thread;
	int result;

	REQUIRE(thrd_create(&thread, work_in_c11, (void *)300) == thrd_success);
	REQUIRE(thrd_join(thread, &result) == thrd_success && result == -7);
}

static void brief_threads(void)
{
	for (int i = 0; i < 300; i++) {
		pthread_t thread;

		REQUIRE(!pthread_create(&thread, NULL, work, (void *)2) && !pthread_join(thread, NULL));
	}
}

static void main_leaves(void)
{
	pthread_t thread;

	REQUIRE(!pthread_create(&thread, NULL, work, (void *)500));
	pthread_exit(NULL);
}

static void forks(void)
{
	for (int i = 0; i < 2; i++) {
		if (!fork()) {
			work((void *)300);
			_Exit(0);
		}
	}
	while (wait(NULL) > 0)
		continue;
}

static void terminates(void)
{
	int ready[2];
	char byte;

	REQUIRE(!pipe(ready));
	pid_t child = fork();
	if (!child) {
		work((void *)300);
		REQUIRE(write(ready[1], "", 1) == 1);
		pause();
	}
	REQUIRE(read(ready[0], &byte, 1) == 1 && !kill(child, SIGKILL) && wait(NULL) == child);
}

static long rounds;

/* Makes megabytes of events, and meets no cancellation point until it is done. */
static void *write_while_cancelled(void *unused)
{
	static char block[8192];
	FILE *file = fopen("blocks", "wc");

	REQUIRE(file && !pthread_cancel(pthread_self()));
	for (; rounds < 300000; rounds++) {
		rewind(file);
		REQUIRE(fwrite(block, sizeof(block), 1, file) == 1);
	}
	pthread_testcancel();
	return unused;
}

static void cancelled(void)
{
	pthread_t thread;

	REQUIRE(!pthread_create(&thread, NULL, write_while_cancelled, NULL) && !pthread_join(thread, NULL));
	printf("done %ld\n", rounds);
}

static void quick(void)
{
	work((void *)1200);
	quick_exit(0);
}

/* As setproctitle() does. */
static void title(void)
{
	for (char **variable = environ; *variable; variable++)
		memset(*variable, 'x', strlen(*variable));
	memset(arguments[-1], 'x', strlen(arguments[-1]));
	memset(arguments[-2], 'x', strlen(arguments[-2]));
	work((void *)1200);
}

/* Goes on once the file "collected" is there, and then writes "done". */
static void daemonise(void)
{
	REQUIRE(!daemon(1, 0));
	for (int i = 0; i < 3000 && access("collected", F_OK); i++)
		usleep(10000);
	work((void *)200);
	fclose(fopen("done", "w"));
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"work", just_work},
	        {"c11", c11},
	        {"brief_threads", brief_threads},
	        {"main_leaves", main_leaves},
	        {"forks", forks},
	        {"quick", quick},
	        {"terminates", terminates},
	        {"cancelled", cancelled},
	        {"title", title},
	        {"daemonise", daemonise},
	};

	(void)argc;
	scenario_find(argv, scenarios, LENGTH(scenarios))->run();
	return 0;
}

#endif
