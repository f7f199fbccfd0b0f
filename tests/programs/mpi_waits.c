/* Three ranks. In each function the last rank is late by one unit, and rank 0 waits for it. */
#include "clock.h"
#include "late.h"
#include "scenario.h"

#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <strail.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define LATE 2
#define ONE_INT &value, 1, MPI_INT

static int rank, value, sum;
static MPI_Request request;

PLANT void line_up(void)
{
	MPI_Barrier(WORLD);
}

PLANT void begin(void)
{
	line_up();
	if (rank == LATE)
		sleep_units(1);
}

PLANT void send_late(void)
{
	begin();
	if (rank == LATE)
		MPI_Send(ONE_INT, 0, 0, WORLD);
}

PLANT void late_sender(void)
{
	send_late();
	if (rank == 0)
		MPI_Recv(ONE_INT, LATE, 0, WORLD, MPI_STATUS_IGNORE);
}

PLANT void wildcard(void)
{
	send_late();
	if (rank == 0)
		MPI_Recv(ONE_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
}

PLANT void wrong_order(void)
{
	line_up();
	for (int tag = 1; rank == LATE && tag <= 2; tag++) {
		sleep_units(tag - 1);
		MPI_Send(ONE_INT, 0, tag, WORLD);
	}
	for (int tag = 2; rank == 0 && tag >= 1; tag--)
		MPI_Recv(ONE_INT, LATE, tag, WORLD, MPI_STATUS_IGNORE);
}

PLANT void wait_for_all(void)
{
	MPI_Request requests[2];
	begin();
	if (rank) {
		sleep_units(rank == LATE ? 0 : 0.3);
		MPI_Send(ONE_INT, 0, 0, WORLD);
		return;
	}
	MPI_Irecv(ONE_INT, LATE, 0, WORLD, &requests[0]);
	MPI_Irecv(&sum, 1, MPI_INT, 1, 0, WORLD, &requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

PLANT void late_receiver(void)
{
	begin();
	if (rank == 0)
		MPI_Ssend(ONE_INT, LATE, 0, WORLD);
	if (rank == LATE)
		MPI_Recv(ONE_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

PLANT void test_loop(void)
{
	send_late();
	if (rank == 0)
		MPI_Irecv(ONE_INT, LATE, 0, WORLD, &request);
	for (int is_done = rank; !is_done;)
		MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
}

PLANT void probe_loop(void)
{
	send_late();
	for (int is_there = rank; !is_there;)
		MPI_Iprobe(LATE, 0, WORLD, &is_there, MPI_STATUS_IGNORE);
	if (rank == 0)
		MPI_Recv(ONE_INT, LATE, 0, WORLD, MPI_STATUS_IGNORE);
}

PLANT void probe(void)
{
	send_late();
	if (rank)
		return;
	MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
	MPI_Recv(ONE_INT, LATE, 0, WORLD, MPI_STATUS_IGNORE);
}

PLANT void probe_then_work(void)
{
	send_late();
	if (rank)
		return;
	MPI_Probe(LATE, 0, WORLD, MPI_STATUS_IGNORE);
	sleep_units(0.1);
	MPI_Comm_size(WORLD, &sum);
	MPI_Irecv(ONE_INT, LATE, 0, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

PLANT void matched_probe(void)
{
	MPI_Message message;
	send_late();
	if (rank)
		return;
	MPI_Mprobe(LATE, 0, WORLD, &message, MPI_STATUS_IGNORE);
	MPI_Mrecv(ONE_INT, &message, MPI_STATUS_IGNORE);
}

PLANT void persistent(void)
{
	send_late();
	if (rank)
		return;
	MPI_Recv_init(ONE_INT, LATE, 0, WORLD, &request);
	MPI_Start(&request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Request_free(&request);
}

PLANT void barrier(void)
{
	begin();
	MPI_Barrier(WORLD);
}

PLANT void allreduce(void)
{
	begin();
	MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, WORLD);
}

PLANT void broadcast(void)
{
	begin();
	MPI_Bcast(ONE_INT, LATE, WORLD);
}

PLANT void reduce(void)
{
	begin();
	MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, 0, WORLD);
}

PLANT void nonblocking(void)
{
	begin();
	MPI_Iallreduce(&value, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Ranks 0 and LATE in reverse order, and rank 1 alone. */
PLANT MPI_Comm creation(void)
{
	MPI_Comm part;
	begin();
	MPI_Comm_split(WORLD, rank == 1, -rank, &part);
	return part;
}

PLANT void scan(MPI_Comm part)
{
	begin();
	MPI_Scan(&value, &sum, 1, MPI_INT, MPI_SUM, part);
}

PLANT void part_broadcast(MPI_Comm part)
{
	begin();
	MPI_Bcast(ONE_INT, 0, part);
}

PLANT void inter_message(MPI_Comm inter)
{
	begin();
	if (rank == LATE)
		MPI_Send(ONE_INT, 0, 0, inter);
	if (rank == 0)
		MPI_Recv(ONE_INT, 0, 0, inter, MPI_STATUS_IGNORE);
}

PLANT void inter_broadcast(MPI_Comm inter)
{
	begin();
	MPI_Bcast(ONE_INT, rank == LATE ? MPI_ROOT : rank ? MPI_PROC_NULL : 0, inter);
}

PLANT void inter_barrier(MPI_Comm inter)
{
	begin();
	MPI_Barrier(inter);
}

PLANT void on_other_communicators(void)
{
	MPI_Comm part = creation(), side, inter;
	scan(part);
	part_broadcast(part);
	MPI_Comm_split(WORLD, rank > 0, -rank, &side);
	MPI_Intercomm_create(side, 0, WORLD, rank ? 0 : LATE, 9, &inter);
	inter_message(inter);
	inter_broadcast(inter);
	inter_barrier(inter);
}

PLANT void fence(MPI_Win window)
{
	begin();
	MPI_Win_fence(0, window);
}

static MPI_Group group_of(int member)
{
	MPI_Group world, group;
	MPI_Comm_group(WORLD, &world);
	MPI_Group_incl(world, 1, &member, &group);
	return group;
}

static inline __attribute__((always_inline)) void put_in_epoch(MPI_Win window, int origin, int target)
{
	if (rank == target) {
		MPI_Win_post(group_of(origin), 0, window);
		MPI_Win_wait(window);
	} else if (rank == origin) {
		MPI_Win_start(group_of(target), 0, window);
		MPI_Put(ONE_INT, target, 0, 1, MPI_INT, window);
		MPI_Win_complete(window);
	}
}

PLANT void late_post(MPI_Win window)
{
	begin();
	put_in_epoch(window, 0, LATE);
}

PLANT void late_complete(MPI_Win window)
{
	begin();
	put_in_epoch(window, LATE, 0);
}

PLANT void window_lock(MPI_Win window)
{
	if (rank == LATE)
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
	begin();
	if (rank == 0) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
		MPI_Put(ONE_INT, 1, 0, 1, MPI_INT, window);
	}
	if (rank != 1)
		MPI_Win_unlock(1, window);
}

PLANT void one_sided(void)
{
	MPI_Win window;
	void *memory;
	MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
	fence(window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	late_post(window);
	late_complete(window);
	line_up();
	window_lock(window);
	line_up();
	MPI_Win_free(&window);
}

static void every_kind(void)
{
	late_sender();
	wildcard();
	wrong_order();
	wait_for_all();
	late_receiver();
	test_loop();
	probe_loop();
	probe();
	probe_then_work();
	matched_probe();
	persistent();
	barrier();
	allreduce();
	broadcast();
	reduce();
	nonblocking();
	on_other_communicators();
	one_sided();
	begin();
}

PLANT void *own_tag(void *tag)
{
	int data = 0;
	if (rank == LATE) {
		sleep_units(*(int *)tag);
		MPI_Send(&data, 1, MPI_INT, 0, *(int *)tag, WORLD);
	}
	if (rank == 0)
		MPI_Recv(&data, 1, MPI_INT, LATE, *(int *)tag, WORLD, MPI_STATUS_IGNORE);
	return NULL;
}

PLANT void *handed_over(void *unused)
{
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	return unused;
}

static void threads(void)
{
	pthread_t helpers[2];
	int tags[] = {0, 1};
	line_up();
	for (int i = 0; i < 2; i++)
		REQUIRE(!pthread_create(&helpers[i], NULL, own_tag, &tags[i]));
	for (int i = 0; i < 2; i++)
		REQUIRE(!pthread_join(helpers[i], NULL));
	send_late();
	if (rank == 0) {
		MPI_Irecv(ONE_INT, LATE, 0, WORLD, &request);
		REQUIRE(!pthread_create(helpers, NULL, handed_over, NULL) && !pthread_join(*helpers, NULL));
	}
	line_up();
}

PLANT void assemble(double seconds)
{
	burn(seconds); /* the late line */
}

static void culprit(void)
{
	for (int round = 0; round < 3; round++) {
		MPI_Bcast(ONE_INT, 0, WORLD); /* before the work */
		if (rank == LATE)
			assemble(0.1);
		MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, WORLD); /* after the work */
	}
}

PLANT void team_in(const char *phase, double units)
{
	strail_region_begin(phase);
#pragma omp parallel num_threads(2)
	sleep_units(units);
	strail_region_end(phase);
}

/* The ranks differ only in the first phase. */
static void two_callers(void)
{
	line_up();
	team_in("uneven", rank == LATE);
	team_in("even", 1);
	MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, WORLD);
}

/* Nobody waits for long: a message is there before it is received. One matched with a later one would be late. */
static void rounds_around(int pauses)
{
	for (int round = 0; round < 8; round++) {
		if (pauses && round % 4 == rank)
			strail_pause();
		if (pauses && round % 4 == rank + 1)
			strail_resume();
		MPI_Isend(ONE_INT, (rank + 1) % 3, 0, WORLD, &request);
		sleep_units(1);
		MPI_Recv(&sum, 1, MPI_INT, (rank + 2) % 3, 0, WORLD, MPI_STATUS_IGNORE);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		MPI_Barrier(WORLD);
	}
}

static void even(void)
{
	rounds_around(0);
}

static void paused(void)
{
	rounds_around(1);
}

static void killed(void)
{
	late_sender();
	begin();
	if (rank == LATE)
		raise(SIGKILL);
	MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, WORLD);
}

static void deadlock(void)
{
	late_sender();
	line_up();
	alarm(1);
	MPI_Ssend(ONE_INT, (rank + 1) % 3, 0, WORLD);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"every_kind", every_kind}, {"threads", threads}, {"culprit", culprit},   {"even", even},
	        {"paused", paused},         {"killed", killed},   {"deadlock", deadlock}, {"two_callers", two_callers}};
	const struct scenario *scenario = scenario_find(argv, scenarios, LENGTH(scenarios));
	int provided;
	MPI_Init_thread(&argc, &argv, scenario->run == threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
	MPI_Comm_rank(WORLD, &rank);
	scenario->run();
	return MPI_Finalize();
}
