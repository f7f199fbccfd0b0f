/* All that strail-mpi has beyond bin/strail. MPI's default handler ends all tasks on any of its errors. */
#include "cli/command.h"
#include "cli/parallel_launch.h"

#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPIN_US 200
#define LONGEST_SLEEP_US 20000
#define MOST_VALUES_AT_ONCE (1 << 20)

#ifdef OPEN_MPI
const char mpi_crew_family[] = "openmpi";
#else
const char mpi_crew_family[] = "mpich";
#endif

/* Waits for all tasks, and tells whether one is on its way out. MPI's own waits keep a processor busy. */
static bool meet(bool is_leaving)
{
	int anyone_leaves = is_leaving;
	MPI_Request request;
	MPI_Iallreduce(MPI_IN_PLACE, &anyone_leaves, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD, &request);
	gint64 began_us = g_get_monotonic_time();
	for (int is_done; !MPI_Test(&request, &is_done, MPI_STATUS_IGNORE) && !is_done;) {
		gint64 waited_us = g_get_monotonic_time() - began_us;
		if (waited_us > SPIN_US)
			g_usleep(MIN(waited_us / 128, LONGEST_SLEEP_US));
	}
	return anyone_leaves; // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
}

static void sum(uint64_t *values, size_t count)
{
	/* The task that exits has a status for the launcher; more of them would only bury its message. */
	if (meet(false)) {
		fflush(NULL);
		MPI_Finalize();
		_exit(STATUS_DONE);
	}
	for (size_t done = 0; done < count; done += MOST_VALUES_AT_ONCE)
		MPI_Allreduce(MPI_IN_PLACE, values + done, (int)MIN(count - done, MOST_VALUES_AT_ONCE), MPI_UINT64_T,
		              MPI_SUM, MPI_COMM_WORLD);
}

static void leave(void)
{
	meet(true);
	MPI_Finalize();
}

/* Tasks in containers of their own cannot open one another's descriptors in /proc. */
static bool shares_namespaces(MPI_Comm node)
{
	struct stat pids = {0}, users = {0};
	stat("/proc/self/ns/pid", &pids);
	stat("/proc/self/ns/user", &users);
	uint64_t bits[] = {pids.st_ino, ~pids.st_ino, users.st_ino, ~users.st_ino};
	MPI_Allreduce(MPI_IN_PLACE, bits, G_N_ELEMENTS(bits), MPI_UINT64_T, MPI_BOR, node);
	return !(bits[0] & bits[1]) && !(bits[2] & bits[3]);
}

/* Tasks that are not bound share their node's processors. */
static void look_at_node(struct crew *crew)
{
	MPI_Comm node;
	int neighbours;
	cpu_set_t cpus = {0};
	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
	MPI_Comm_size(node, &neighbours);
	sched_getaffinity(0, sizeof(cpus), &cpus);
	MPI_Allreduce(MPI_IN_PLACE, &cpus, sizeof(cpus), MPI_BYTE, MPI_BOR, node);
	crew->threads = CLAMP((unsigned)(CPU_COUNT(&cpus) / neighbours), 1, crew_alone().threads);
	crew->neighbours = neighbours - 1;
	crew->spans_nodes = (unsigned)neighbours < crew->tasks || !shares_namespaces(node);
	MPI_Comm_free(&node);
}

/* Without PMIx, Open MPI 4 aborts in every task with a page of advice about building it anew. */
static bool can_start(void)
{
#ifdef OPEN_MPI
	return g_getenv("PMIX_RANK") || g_getenv("PMI_RANK");
#else
	return true;
#endif
}

struct crew mpi_crew(unsigned tasks)
{
	int provided, rank, size;
	if (!can_start())
		return (struct crew){0};
	MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
	atexit(leave);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if ((unsigned)size < tasks)
		return (struct crew){0};
	struct crew crew = {.task = rank, .tasks = size, .sum = sum};
	look_at_node(&crew);
	return crew;
}
