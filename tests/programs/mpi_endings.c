/* Two ranks exchange the given number of messages each way. Then rank 0 hangs in a call, and rank 1 ends badly. */
#include "ledger.h"

#include <signal.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

/* Returns only on rank 1, once rank 0 is certain to be inside MPI_Ssend. */
static void exchange_and_hang(void)
{
	double value = 0;

	for (long i = 2 * number_argument(0); i > 0; i--) {
		if (i % 2 == rank)
			MPI_Send(&value, 1, MPI_DOUBLE, 1 - rank, 1, WORLD);
		else
			MPI_Recv(&value, 1, MPI_DOUBLE, 1 - rank, 1, WORLD, MPI_STATUS_IGNORE);
	}
	if (rank == 0)
		MPI_Ssend(&value, 1, MPI_DOUBLE, 1, 2, WORLD);
	MPI_Probe(0, 2, WORLD, MPI_STATUS_IGNORE);
}

static void hang(void)
{
	exchange_and_hang();
	REQUIRE(fclose(fopen("hanging", "w")) == 0);
	sleep(300);
}

static void killed(void)
{
	exchange_and_hang();
	raise(SIGKILL);
}

static void aborted(void)
{
	exchange_and_hang();
	MPI_Abort(WORLD, 7);
}

static void exited(void)
{
	exchange_and_hang();
	exit(3);
}

static void crashed(void)
{
	exchange_and_hang();
	volatile int *volatile nowhere = NULL;
	*nowhere = 0; // NOLINT(clang-analyzer-core.NullDereference)
}

/* Rank 0 does not hang, but ends as Open MPI 5 ends it when the connection to a dead rank breaks. */
static void disconnected(void)
{
	MPI_Barrier(WORLD);
	if (rank == 1)
		raise(SIGKILL);
	usleep(20000);
	exit(MPI_ERR_UNKNOWN);
}

/* For a memory cgroup to kill; the bound protects a machine without one. */
static void greedy(void)
{
	exchange_and_hang();
	for (int i = 0; i < 512; i++) {
		char *volatile block = malloc(1 << 20);
		memset(block, 1, 1 << 20);
	}
	exit(4);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"hang", hang},       {"killed", killed}, {"aborted", aborted},           {"exited", exited},
	        {"crashed", crashed}, {"greedy", greedy}, {"disconnected", disconnected},
	};

	return ledger_main(argc, argv, scenarios, LENGTH(scenarios));
}
