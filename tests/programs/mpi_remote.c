/* One-sided communication and MPI-IO, on two ranks. */
#include "ledger.h"

#define WORLD MPI_COMM_WORLD

static const int given[4] = {1, 2, 3, 4};
static int taken[4];
static int *exposed;
static MPI_Win window;

/* The window's ranks are not the world's: this rank's peer has this rank's number there. */
static void open_window(void)
{
	MPI_Comm reversed;

	CALL(MPI_Comm_split, WORLD, 0, -rank, &reversed);
	CALL(MPI_Win_allocate, 64, 4, MPI_INFO_NULL, reversed, &exposed, &window);
	memset(exposed, 0, 64);
	CALL(MPI_Barrier, WORLD);
}

static void put(int count)
{
	CALL(MPI_Put, given, count, MPI_INT, rank, 0, count, MPI_INT, window);
	book_bytes(4L * count, 0);
}

static void with_fences(void)
{
	CALL(MPI_Win_fence, 0, window);
	put(4);
	CALL(MPI_Put, given, 4, MPI_INT, MPI_PROC_NULL, 0, 4, MPI_INT, window);
	CALL(MPI_Win_fence, 0, window);
	CALL(MPI_Get, taken, 3, MPI_INT, rank, 0, 3, MPI_INT, window);
	book_bytes(0, 12);
	CALL(MPI_Accumulate, given, 2, MPI_INT, rank, 4, 2, MPI_INT, MPI_SUM, window);
	book_bytes(8, 0);
	CALL(MPI_Win_fence, MPI_MODE_NOSUCCEED, window);
	REQUIRE(taken[2] == 3 && exposed[5] == 2);
	CALL(MPI_Barrier, WORLD);
}

static void with_a_lock(void)
{
	CALL(MPI_Win_lock, MPI_LOCK_EXCLUSIVE, rank, 0, window);
	CALL(MPI_Fetch_and_op, &given[3], &taken[0], MPI_INT, rank, 0, MPI_SUM, window);
	book_bytes(4, 4);
	CALL(MPI_Win_flush, rank, window);
	CALL(MPI_Compare_and_swap, &given[0], &given[1], &taken[1], MPI_INT, rank, 1, window);
	book_bytes(8, 4);
	CALL(MPI_Get_accumulate, NULL, 0, MPI_INT, &taken[2], 2, MPI_INT, rank, 2, 2, MPI_INT, MPI_NO_OP, window);
	book_bytes(0, 8);
	CALL(MPI_Win_unlock, rank, window);
	REQUIRE(memcmp(taken, given, sizeof(given)) == 0);
	CALL(MPI_Barrier, WORLD);
}

static void with_requests(void)
{
	MPI_Request requests[2];

	CALL(MPI_Win_lock_all, 0, window);
	CALL(MPI_Rput, given, 1, MPI_INT, rank, 8, 1, MPI_INT, window, &requests[0]);
	book_bytes(4, 0);
	CALL(MPI_Rget, taken, 1, MPI_INT, rank, 0, 1, MPI_INT, window, &requests[1]);
	book_bytes(0, 4);
	CALL(MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
	CALL(MPI_Win_flush_all, window);
	CALL(MPI_Win_unlock_all, window);
	REQUIRE(taken[0] == 5);
	CALL(MPI_Barrier, WORLD);
}

static void with_groups(void)
{
	MPI_Group world, peer;

	CALL(MPI_Comm_group, WORLD, &world);
	CALL(MPI_Group_excl, world, 1, &rank, &peer);
	for (int round = 0; round < 2; round++) {
		CALL(MPI_Win_post, peer, 0, window);
		CALL(MPI_Win_start, peer, 0, window);
		put(1);
		CALL(MPI_Win_complete, window);
		if (round)
			CALL(MPI_Win_wait, window);
		for (int done = round; !done;)
			CALL(MPI_Win_test, window, &done);
	}
}

static void windows(void)
{
	open_window();
	with_fences();
	with_a_lock();
	with_requests();
	with_groups();
	CALL(MPI_Win_free, &window);
	open_window();
	with_fences();
	CALL(MPI_Win_free, &window);
}

static void write_file(MPI_File file)
{
	MPI_Request request;

	CALL(MPI_File_write_at_all, file, 16L * rank, given, 4, MPI_INT, MPI_STATUS_IGNORE);
	book_bytes(16, 0);
	CALL(MPI_File_iwrite_at, file, 32 + 8L * rank, given, 2, MPI_INT, &request);
	book_bytes(8, 0);
	CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
	CALL(MPI_File_sync, file);
	CALL(MPI_Barrier, WORLD);
	CALL(MPI_File_sync, file);
}

static void files(void)
{
	MPI_File file;

	CALL(MPI_File_open, WORLD, "numbers", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
	write_file(file);
	CALL(MPI_File_read_all, file, taken, 3, MPI_INT, MPI_STATUS_IGNORE);
	book_bytes(0, 12);
	REQUIRE(taken[2] == 3);
	/* The file ends before this read does. */
	CALL(MPI_File_read_at, file, 44, taken, 4, MPI_INT, MPI_STATUS_IGNORE);
	book_bytes(0, 4);
	CALL(MPI_File_close, &file);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {{"windows", windows}, {"files", files}};

	return ledger_main(argc, argv, scenarios, LENGTH(scenarios));
}
