/* Threads that change their logs all the time, for an end that comes at any instant. */
#include "../../include/strail.h"
#include "scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

static int sink;

/* Small writes are folded into records that grow in place, and a seek ends a fold. */
static void *write_some(void *count)
{
	for (long i = 0; i != (long)count; i++) {
		REQUIRE(write(sink, "x", 1) == 1);
		if (i % 5 == 0)
			REQUIRE(lseek(sink, 0, SEEK_SET) == 0);
	}
	return NULL;
}

static void *start_threads(void *unused)
{
	for (pthread_t thread;;)
		REQUIRE(!pthread_create(&thread, NULL, write_some, (void *)20) && !pthread_join(thread, NULL));
	return unused;
}

static void start_churn(void)
{
	pthread_t thread;
	sink = open("sink", O_WRONLY | O_CREAT, 0600);
	REQUIRE(!pthread_create(&thread, NULL, write_some, (void *)-1));
	REQUIRE(!pthread_create(&thread, NULL, start_threads, NULL));
}

/* MICROSECONDS */
static void killed(void)
{
	start_churn();
	usleep(number_argument(0));
	raise(SIGKILL);
}

static void sync_sink(void)
{
	fsync(sink);
}

/* quick_exit() runs its handlers after strail has noted the exit. */
static void exits(void)
{
	start_churn();
	write_some((void *)3000);
	at_quick_exit(sync_sink);
	quick_exit(0);
}

static sigjmp_buf landing;

static void jump(int number)
{
	siglongjmp(landing, number);
}

/* Without a system call, which is slow under strace. The region keeps the calls from folding. */
static void flush_some(FILE *file, long count)
{
	for (long i = 0; i != count; i++) {
		strail_region_begin("between");
		strail_region_end("between");
		fflush(file);
	}
}

/* Records until SIGUSR1 comes, and then fills another buffer. */
static void jumps(void)
{
	FILE *file = fopen("sink", "w");
	signal(SIGUSR1, jump);
	if (!sigsetjmp(landing, 1))
		flush_some(file, -1);
	flush_some(file, 10000);
	fsync(fileno(file));
}

/* For `log_stepper --kill`. */
static void teams(void)
{
	for (long i = 0;; i++) {
#pragma omp parallel num_threads(2)
		__asm__ volatile("");
		if (!i)
			raise(SIGSTOP);
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"killed", killed}, {"exits", exits}, {"jumps", jumps}, {"teams", teams}};

	(void)argc;
	scenario_find(argv, scenarios, LENGTH(scenarios))->run();
	return 0;
}
