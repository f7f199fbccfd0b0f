/* OpenMP's constructs in known numbers. Tests find a directive's line by the comment on it. */
#include "clock.h"
#include "scenario.h"

#include <omp.h>
#include <signal.h>
#include <strail.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROUNDS 10
#define THREADS 3

static long total;

static void add(long amount)
{
#pragma omp atomic
	total += amount;
}

static void share_work(void)
{
#pragma omp parallel num_threads(THREADS) /* sharing */
	{
#pragma omp for schedule(dynamic)
		for (int i = 0; i < 100; i++)
			add(i);
#pragma omp sections
		{
#pragma omp section
			add(1);
#pragma omp section
			add(2);
		}
#pragma omp single nowait
		add(4);
#pragma omp barrier /* explicit barrier */
#pragma omp for ordered schedule(guided) nowait
		for (int i = 0; i < 7; i++) {
#pragma omp ordered
			add(1);
		}
		add(0);
	}
}

static void work(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		share_work();
#pragma omp parallel for schedule(dynamic) num_threads(THREADS) /* combined loop */
		for (int i = 0; i < 36; i++)
			add(1);
	}
	REQUIRE(total == ROUNDS * 5000);
}

static void locks(void)
{
	long unnamed = 0, named = 0, locked = 0, nested = 0;
	omp_lock_t lock;
	omp_nest_lock_t nest_lock;
	omp_init_lock(&lock);
	omp_init_nest_lock(&nest_lock);
#pragma omp parallel num_threads(THREADS)
	for (int round = 0; round < ROUNDS; round++) {
#pragma omp critical /* unnamed critical */
		unnamed++;
#pragma omp critical(name)
		named++;
		omp_set_lock(&lock); /* set lock */
		locked++;
		omp_unset_lock(&lock);
		omp_set_nest_lock(&nest_lock);
		nested += omp_test_nest_lock(&nest_lock);
		omp_unset_nest_lock(&nest_lock);
		omp_unset_nest_lock(&nest_lock);
	}
	REQUIRE(unnamed == THREADS * ROUNDS && named == unnamed && locked == unnamed && nested == 2 * unnamed);
	REQUIRE(omp_test_lock(&lock));
#pragma omp parallel num_threads(2)
	REQUIRE(!omp_get_thread_num() || !omp_test_lock(&lock));
	omp_unset_lock(&lock);
}

static long fibonacci(int n)
{
	long first, second;
	if (n < 2)
		return n;
#pragma omp task shared(first)
	first = fibonacci(n - 1);
#pragma omp task shared(second) if (n > 4)
	second = fibonacci(n - 2);
#pragma omp taskwait
	return first + second;
}

/* No two of its tasks are reached by the same path. */
static void recursion(void)
{
#pragma omp parallel num_threads(THREADS)
#pragma omp master
	total = fibonacci((int)number_argument(0));
	long expected = 0;
	for (long i = 0, next = 1; i < number_argument(0); i++) {
		next += expected;
		expected = next - expected;
	}
	REQUIRE(total == expected);
}

static void create_tasks(void)
{
	struct {
		_Alignas(128) long values[20];
	} aligned = {{[19] = 5}};
	long chain = 0, sum = 0;
	for (int i = 0; i < ROUNDS; i++) {
#pragma omp task firstprivate(aligned) /* plain task */
		add(aligned.values[19]);
#pragma omp task depend(inout : chain) shared(chain)
		chain = 2 * chain + i % 2;
	}
#pragma omp taskwait
	REQUIRE(chain == 0x155 && total == 5 * ROUNDS);
#pragma omp taskloop num_tasks(4) reduction(+ : sum)
	for (int i = 0; i < 100; i++)
		sum += i;
	REQUIRE(sum == 4950);
#pragma omp taskgroup
	{
#pragma omp task untied
		{
			add(1);
#pragma omp taskyield
			add(1);
		}
	}
	REQUIRE(total == 5 * ROUNDS + 2);
}

static void tasks(void)
{
#pragma omp parallel num_threads(THREADS)
#pragma omp master
	create_tasks();
}

static void nest(int inner)
{
#pragma omp parallel num_threads(inner) /* inner region */
	add(1);
}

static void teams(void)
{
	for (int round = 0; round < ROUNDS; round++)
		for (int size = 1; size <= 4; size++) {
#pragma omp parallel num_threads(size) /* varying region */
			add(1);
		}
	omp_set_max_active_levels(2);
	for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel num_threads(2) /* outer region */
		nest(3);
	}
	REQUIRE(total == ROUNDS * 16);
}

/* The threads of earlier regions come back as the leaders of a league. How many there are is up to the runtime. */
static void league(void)
{
	nest(THREADS);
#pragma omp teams num_teams(2)
#pragma omp parallel num_threads(1) /* region in a league */
	add(1);
	nest(THREADS);
	printf("%ld\n", total - 2L * THREADS);
}

/* The worker waits for 0.1 s in each region, and is idle for 0.2 s after each. */
static void waits(void)
{
	double regions_s = 0, gaps_s = 0;
	for (int round = 0; round < 2; round++) {
		double fork_s = clock_s(CLOCK_MONOTONIC);
#pragma omp parallel num_threads(2)
		{
#pragma omp barrier
			if (!omp_get_thread_num())
				usleep(100000);
		}
		double join_s = clock_s(CLOCK_MONOTONIC);
		usleep(200000);
		regions_s += join_s - fork_s;
		gaps_s += clock_s(CLOCK_MONOTONIC) - join_s;
	}
	printf("{\"regions_s\": %f, \"gaps_s\": %f}\n", regions_s, gaps_s);
}

static __attribute__((noinline)) void compute(void)
{
	burn(0.1);
}

static void samples(void)
{
#pragma omp parallel num_threads(2) /* sampled region */
	{
#pragma omp for schedule(static, 1) ordered nowait
		for (int i = 0; i < 2; i++)
			compute();
		add(1);
	}
	compute();
}

/* With OMP_CANCELLATION=true. LLVM's runtime hangs once seven dynamic loops have been cancelled. */
static void cancel(void)
{
#pragma omp parallel num_threads(THREADS)
	for (int round = 0; round < 5; round++) {
#pragma omp for schedule(dynamic)
		for (int i = 0; i < 1000; i++) {
#pragma omp cancel for
			add(1000);
		}
		add(1);
	}
#pragma omp parallel num_threads(THREADS)
	{
#pragma omp cancel parallel if (!omp_get_thread_num())
#pragma omp barrier
		add(1000);
	}
	REQUIRE(total == 5 * THREADS);
}

/* Dies in a critical section in a task in a region, once the other threads have arrived. */
static void killed(void)
{
	share_work();
#pragma omp parallel num_threads(THREADS)
	{
#pragma omp barrier
#pragma omp master
#pragma omp task
#pragma omp critical
		raise(SIGKILL);
		add(1);
	}
}

/* Of five regions, the second is paused altogether and the fourth in its middle. */
static void paused(void)
{
	for (int round = 0; round < 5; round++) {
		if (round == 1)
			strail_pause();
#pragma omp parallel num_threads(2)
		for (int step = 0; step < 2; step++) {
#pragma omp barrier
#pragma omp master
#pragma omp task if (0)
#pragma omp critical
			if (round == 3 && !step)
				strail_pause();
			else if (round == 3)
				strail_resume();
			add(1);
		}
		strail_resume();
	}
}

/* libgomp's threads do not survive a fork, so the child comes first. */
static void forked(void)
{
#pragma omp parallel num_threads(1)
	add(1);
	pid_t child = fork();
	share_work();
	int status = 0;
	REQUIRE(!child || (waitpid(child, &status, 0) == child && !status));
}

#ifndef __clang__
void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
void GOMP_parallel_end(void);

static void add_one(void *unused)
{
	(void)unused;
	add(1);
}

/* An array of variable length makes gcc pass a function that copies a task's data. */
static void copy_and_detach(int length)
{
	long values[length];
	omp_event_handle_t event;
	values[length - 1] = 100;
#pragma omp task firstprivate(values) detach(event)
	{
		add(values[length - 1]);
		omp_fulfill_event(event);
	}
#pragma omp task detach(event)
	omp_fulfill_event(event);
#pragma omp taskloop firstprivate(values) num_tasks(2)
	for (unsigned long long i = 0; i < (unsigned long long)length; i++)
		add(values[length - 1]);
#pragma omp taskwait
}

/* The entry points that have data in fixed places, or that only old compilers use. */
static void libgomp(void)
{
	GOMP_parallel_start(add_one, NULL, THREADS);
	add_one(NULL);
	GOMP_parallel_end();
	long sum = 0;
#pragma omp parallel num_threads(THREADS) reduction(task, + : sum)
	{
		int shared;
#pragma omp single copyprivate(shared)
		{
			shared = 7;
			copy_and_detach(5);
		}
#pragma omp task in_reduction(+ : sum)
		sum += shared;
	}
	REQUIRE(sum == 7 * THREADS && total == THREADS + 600);
}
#endif

int main(int argc, char **argv)
{
	(void)argc;
	static const struct scenario scenarios[] = {
	        {"work", work},       {"locks", locks},   {"recursion", recursion}, {"tasks", tasks},
	        {"teams", teams},     {"league", league}, {"waits", waits},         {"samples", samples},
	        {"cancel", cancel},   {"killed", killed}, {"paused", paused},       {"forked", forked},
#ifndef __clang__
	        {"libgomp", libgomp},
#endif
	};
	scenario_find(argv, scenarios, LENGTH(scenarios))->run();
	return 0;
}
