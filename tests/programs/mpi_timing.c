/* Programs whose time goes to known places. */
#include "clock.h"
#include "ledger.h"

#define WORLD MPI_COMM_WORLD

/* One rank. Two polls in turn, half a million times each, and then a last one that succeeds. */
static void tight_polls(void)
{
	MPI_Request request;
	int value = 0;
	int found;

	CALL(MPI_Irecv, &value, 1, MPI_INT, 0, 1, WORLD, &request);
	for (int i = 0; i < 500000; i++) {
		CALL(MPI_Iprobe, 0, 2, WORLD, &found, MPI_STATUS_IGNORE);
		CALL(MPI_Test, &request, &found, MPI_STATUS_IGNORE);
	}
	CALL(MPI_Send, &rank, 1, MPI_INT, 0, 1, WORLD);
	book_send(0, 4);
	CALL(MPI_Test, &request, &found, MPI_STATUS_IGNORE);
	book_receive(4);
	REQUIRE(found);
}

/* One rank. Prints the seconds that its 200 bursts of polls took, which bound the time in MPI on any machine. */
static void polls_and_work(void)
{
	double polling_s = 0;
	int found;

	for (int burst = 0; burst < 200; burst++) {
		double start_s = clock_s(CLOCK_MONOTONIC);

		for (int i = 0; i < 50; i++)
			CALL(MPI_Iprobe, 0, 2, WORLD, &found, MPI_STATUS_IGNORE);
		polling_s += clock_s(CLOCK_MONOTONIC) - start_s;
		burn(0.001);
	}
	printf("%f\n", polling_s);
}

static __attribute__((noinline)) void barrier_wrapper(void)
{
	CALL(MPI_Barrier, WORLD);
}

static __attribute__((noinline)) void compute(void)
{
	burn(0.5);
}

static __attribute__((noinline)) void solve(void)
{
	if (rank == 0)
		compute();
	barrier_wrapper();
}

/* Two ranks. Rank 1 waits for rank 0, and prints for how many seconds. */
static void imbalance(void)
{
	double start_s = clock_s(CLOCK_MONOTONIC);

	solve();
	if (rank == 1)
		printf("%f\n", clock_s(CLOCK_MONOTONIC) - start_s);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"tight_polls", tight_polls},
	        {"polls_and_work", polls_and_work},
	        {"imbalance", imbalance},
	};

	return ledger_main(argc, argv, scenarios, LENGTH(scenarios));
}
