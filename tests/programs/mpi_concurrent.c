/* Threads that call MPI at the same time, on two ranks. */
#include "scenario.h"

#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>

#define THREADS 3

static int peer;
static MPI_Comm comms[THREADS];

static void in_thread(void *(*routine)(void *), void *argument)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, routine, argument) == 0);
	pthread_join(thread, NULL);
}

/* Thread number n sends n + 1 ints. */
static void *exchange(void *comm)
{
	int count = (int)((MPI_Comm *)comm - comms) + 1, out[THREADS] = {0}, in[THREADS];
	MPI_Request requests[2];
	MPI_Comm own;

	MPI_Comm_dup(*(MPI_Comm *)comm, &own);
	for (long round = number_argument(0); round > 0; round--) {
		MPI_Irecv(in, THREADS, MPI_INT, peer, count, own, &requests[0]);
		MPI_Isend(out, count, MPI_INT, peer, count, own, &requests[1]);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
	MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_MAX, own);
	MPI_Comm_free(&own);
	return NULL;
}

static void side_by_side(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		REQUIRE(pthread_create(&threads[i], NULL, exchange, &comms[i]) == 0);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void *wait_for_both(void *requests)
{
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	return NULL;
}

static void handed_over(void)
{
	MPI_Request requests[2];
	int out = 0, in;

	MPI_Irecv(&in, 1, MPI_INT, peer, 1, comms[0], &requests[0]);
	MPI_Isend(&out, 1, MPI_INT, peer, 1, comms[0], &requests[1]);
	in_thread(wait_for_both, requests);
}

static MPI_Request handles[2];

static void *receive(void *comm)
{
	int index = (int)((MPI_Comm *)comm - comms), out = 0, in;
	MPI_Request request;

	MPI_Irecv(&in, 1, MPI_INT, peer, index, comms[index], &request);
	handles[index] = request;
	MPI_Barrier(comms[index]);
	MPI_Send(&out, 1, MPI_INT, peer, index, comms[index]);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	return NULL;
}

static void receive_in_between(void)
{
	in_thread(receive, &comms[1]);
}

/* A second thread gets, and completes, a handle that MPI has freed in a wait from which the first has not returned. */
static void overtaken(void)
{
	void (**after_next_wait)(void) = dlsym(RTLD_DEFAULT, "tool_after_next_wait");

	REQUIRE(after_next_wait != NULL);
	*after_next_wait = receive_in_between;
	receive(&comms[0]);
	REQUIRE(handles[0] == handles[1]);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"side_by_side", side_by_side},
	        {"handed_over", handed_over},
	        {"overtaken", overtaken},
	};
	const struct scenario *scenario = scenario_find(argv, scenarios, LENGTH(scenarios));
	int level, rank;

	MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
	REQUIRE(level == MPI_THREAD_MULTIPLE);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	peer = 1 - rank;
	for (int i = 0; i < THREADS; i++)
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
	scenario->run();
	MPI_Finalize();
	return 0;
}
