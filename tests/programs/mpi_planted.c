/*
 * Programs with one fault each, for the findings. Work lasts a fixed time on the wall clock, so that a busy machine
 * changes little.
 */
#include "clock.h"
#include "scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#define STEPS 3
#define STEP_S 0.1
/* For tests that bound a share of the run, in which a stall of 0.1 s, as a throttling host causes, must stay small. */
#define LONG_STEP_S 0.3

static int rank, ranks;

static inline __attribute__((always_inline)) void spin(double seconds)
{
	double end_s = clock_s(CLOCK_MONOTONIC) + seconds;
	while (clock_s(CLOCK_MONOTONIC) < end_s)
		for (int i = 0; i < 20000; i++)
			__asm__ volatile("");
}

static __attribute__((noinline)) void assemble(double seconds)
{
	spin(seconds);
}

static __attribute__((noinline)) void prepare(double seconds)
{
	spin(seconds);
}

static void rest(double seconds)
{
	usleep((useconds_t)(seconds * 1e6));
}

static void reduce(void)
{
	double sum = 1;
	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void balanced(void)
{
	for (int step = 0; step < 2; step++) {
#pragma omp parallel num_threads(2)
		rest(5 * LONG_STEP_S);
		reduce();
	}
}

static void imbalance(void)
{
	for (int step = 0; step < STEPS; step++) {
		assemble(rank == ranks - 1 ? 3 * STEP_S : STEP_S);
		reduce();
	}
}

/* Rank 0 records only the last step. Rank 2, if there is one, has more work. */
static void paused(void)
{
	for (int step = 0; step < STEPS; step++) {
		MPI_Pcontrol(rank || step == STEPS - 1);
		rest(rank == 2 ? 3 * STEP_S : STEP_S);
		reduce();
	}
}

static void serial_rank(void)
{
	int value = 0;
	if (!rank)
		prepare(5 * STEP_S);
	MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
	rest(STEP_S);
}

static void chain(void)
{
	int token = 0;
	for (int step = 0; step < STEPS; step++) {
		if (rank)
			MPI_Recv(&token, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		assemble(LONG_STEP_S);
		if (rank + 1 < ranks)
			MPI_Send(&token, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
		reduce();
	}
}

static void small_messages(void)
{
	double value = 0;
	for (int i = 0; i < 400000; i++)
		if (rank == 0)
			MPI_Send(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
		else if (rank == 1)
			MPI_Recv(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void small_one_sided(void)
{
	long *shared, value = 0;
	MPI_Win window;
	MPI_Win_allocate(sizeof(value), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &shared, &window);
	MPI_Win_lock_all(0, window);
	for (double end_s = clock_s(CLOCK_MONOTONIC) + STEP_S; clock_s(CLOCK_MONOTONIC) < end_s;) {
		if (rank)
			MPI_Put(&value, 1, MPI_LONG, 1, 0, 1, MPI_LONG, window);
		else
			MPI_Get(&value, 1, MPI_LONG, 0, 0, 1, MPI_LONG, window);
		MPI_Win_flush(rank, window);
	}
	MPI_Win_unlock_all(window);
	MPI_Win_free(&window);
}

static void communicators(void)
{
	for (double end_s = clock_s(CLOCK_MONOTONIC) + STEP_S; clock_s(CLOCK_MONOTONIC) < end_s;) {
		MPI_Comm copy;
		MPI_Comm_dup(MPI_COMM_WORLD, &copy);
		MPI_Comm_free(&copy);
	}
}

static __attribute__((noinline)) void write_words(int file, int count)
{
	for (int i = 0; !rank && i < count; i++)
		REQUIRE(write(file, "12345678", 8) == 8);
}

/* Two paths lead to the one call site. */
static void small_writes(void)
{
	int file = rank ? -1 : open("planted.out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	write_words(file, 120000);
	write_words(file, 80000);
	reduce();
}

static void thread_imbalance(void)
{
	for (int step = 0; step < STEPS; step++) {
#pragma omp parallel num_threads(2)
		assemble(omp_get_thread_num() ? 3 * STEP_S : STEP_S / 2);
	}
}

static void funnelled(void)
{
	rest(rank ? 4 * STEP_S : 0);
#pragma omp parallel num_threads(2)
	if (!omp_get_thread_num())
		reduce();
}

static void serial_section(void)
{
#pragma omp parallel num_threads(2)
	rest(STEP_S);
	prepare(6 * STEP_S);
#pragma omp parallel num_threads(2)
	rest(STEP_S);
}

static void *work_alone(void *unused)
{
	burn(2 * STEP_S);
	return unused;
}

static void plain_thread(void)
{
	pthread_t thread;
#pragma omp parallel num_threads(2)
	rest(STEP_S / 10);
	REQUIRE(!pthread_create(&thread, NULL, work_alone, NULL) && !pthread_join(thread, NULL));
}

static void lock(void)
{
#pragma omp parallel num_threads(4)
	for (int step = 0; step < STEPS; step++) {
#pragma omp critical
		rest(LONG_STEP_S * 2 / 3);
	}
}

/* Unlike the others, this takes longer on a CPU that is shared. */
static void compute(void)
{
#pragma omp parallel
	burn(2 * STEP_S);
	reduce();
}

static void slow_node(void)
{
	const char *node = getenv("SLURMD_NODENAME");
	for (int step = 0; step < STEPS; step++) {
		rest(node && !strcmp(node, "n2") ? 3 * STEP_S : STEP_S);
		reduce();
	}
}

/* The argument is the library. */
static void device(void)
{
	void *library = dlopen(arguments[0], RTLD_NOW);
	REQUIRE(library != NULL);
	void (*synchronise)(void (*)(double), double) = dlsym(library, "cudaDeviceSynchronize");
	for (int step = 0; step < STEPS; step++) {
		burn(STEP_S / 4);
		synchronise(assemble, STEP_S);
		reduce();
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"balanced", balanced},
	        {"imbalance", imbalance},
	        {"paused", paused},
	        {"serial_rank", serial_rank},
	        {"chain", chain},
	        {"small_messages", small_messages},
	        {"small_one_sided", small_one_sided},
	        {"communicators", communicators},
	        {"small_writes", small_writes},
	        {"thread_imbalance", thread_imbalance},
	        {"funnelled", funnelled},
	        {"serial_section", serial_section},
	        {"plain_thread", plain_thread},
	        {"lock", lock},
	        {"compute", compute},
	        {"slow_node", slow_node},
	        {"device", device},
	};
	const struct scenario *scenario = scenario_find(argv, scenarios, LENGTH(scenarios));
	int provided;
	/* Start-up is no part of the run, and takes as long on any node. */
	if (scenario->run == slow_node)
		rest(2 * STEP_S);
	MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	scenario->run();
	MPI_Finalize();
}
