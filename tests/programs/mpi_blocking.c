/* Blocking point-to-point calls. Two ranks, unless a scenario says otherwise. */
#include "ledger.h"

#define WORLD MPI_COMM_WORLD
#define ROOM (1 << 18)

static int out[ROOM] = {7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18};
static int in[ROOM];

static void require_status(MPI_Status *status, int source, int tag, int bytes)
{
	int count;

	CALL(MPI_Get_count, status, MPI_BYTE, &count);
	REQUIRE(status->MPI_SOURCE == source && status->MPI_TAG == tag && count == bytes);
}

static void receive(int source, int tag, int bytes)
{
	MPI_Status status;

	CALL(MPI_Recv, in, ROOM, MPI_INT, source, tag, WORLD, &status);
	book_receive(bytes);
	require_status(&status, source, tag, bytes);
}

static void send(int receiver, int tag, int count)
{
	CALL(MPI_Send, out, count, MPI_INT, receiver, tag, WORLD);
	book_send(receiver, 4L * count);
}

static void send_in_every_mode(void)
{
	static char buffer[1024];
	void *detached;
	int size;

	send(1, 1, 1);
	CALL(MPI_Ssend, out, 2, MPI_INT, 1, 2, WORLD);
	book_send(1, 8);
	CALL(MPI_Buffer_attach, buffer, sizeof(buffer));
	CALL(MPI_Bsend, out, 3, MPI_INT, 1, 3, WORLD);
	book_send(1, 12);
	CALL(MPI_Buffer_detach, &detached, &size);
	CALL(MPI_Barrier, WORLD);
	CALL(MPI_Rsend, out, 4, MPI_INT, 1, 4, WORLD);
	book_send(1, 16);
}

static void modes(void)
{
	MPI_Request ready;

	if (rank == 0) {
		send_in_every_mode();
		return;
	}
	for (int tag = 1; tag <= 3; tag++)
		receive(0, tag, 4 * tag);
	CALL(MPI_Irecv, in, ROOM, MPI_INT, 0, 4, WORLD, &ready);
	CALL(MPI_Barrier, WORLD);
	CALL(MPI_Wait, &ready, MPI_STATUS_IGNORE);
	book_receive(16);
}

static void sizes(void)
{
	static const int counts[] = {0, 1, 1000, ROOM};

	for (int i = 0; i < LENGTH(counts); i++) {
		if (rank == 0)
			send(1, 1000000 + i, counts[i]);
		else
			receive(0, 1000000 + i, 4 * counts[i]);
	}
}

/* Any number of ranks. */
static void ring(void)
{
	int next = (rank + 1) % ranks;
	int previous = (rank + ranks - 1) % ranks;

	CALL(MPI_Sendrecv, out, rank + 1, MPI_INT, next, 1, in, ROOM, MPI_INT, previous, 1, WORLD, MPI_STATUS_IGNORE);
	book_send(next, 4L * (rank + 1));
	book_receive(4L * (previous + 1));
	in[0] = rank;
	CALL(MPI_Sendrecv_replace, in, 5, MPI_INT, previous, 2, next, 2, WORLD, MPI_STATUS_IGNORE);
	book_send(previous, 20);
	book_receive(20);
	REQUIRE(in[0] == next);
	CALL(MPI_Sendrecv, out, 1, MPI_INT, 0, 3, in, 1, MPI_INT, 0, 3, MPI_COMM_SELF, MPI_STATUS_IGNORE);
	book_send(rank, 4);
	book_receive(4);
}

/* Any number of ranks. Each sends twice, with its rank as the count and in the tag. */
static void wildcards(void)
{
	MPI_Status status;

	for (int round = 0; round < 2 && rank > 0; round++)
		send(0, 100 + rank, rank);
	for (int i = 0; i < ranks - 1 && rank == 0; i++) {
		CALL(MPI_Recv, in, ROOM, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
		book_receive(4L * status.MPI_SOURCE);
		require_status(&status, status.MPI_SOURCE, 100 + status.MPI_SOURCE, 4 * status.MPI_SOURCE);
		CALL(MPI_Probe, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
		CALL(MPI_Recv, in, ROOM, MPI_INT, status.MPI_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
		book_receive(4L * status.MPI_SOURCE);
	}
}

static void receive_matched(void)
{
	MPI_Message message;
	MPI_Request request;
	MPI_Status status;
	int found = 0;

	CALL(MPI_Mprobe, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
	CALL(MPI_Mrecv, in, ROOM, MPI_INT, &message, &status);
	book_receive(4);
	require_status(&status, 0, 1, 4);
	while (!found)
		CALL(MPI_Improbe, 0, 2, WORLD, &found, &message, &status);
	require_status(&status, 0, 2, 8);
	CALL(MPI_Imrecv, in, ROOM, MPI_INT, &message, &request);
	CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
	book_receive(8);
	for (found = 0; !found;)
		CALL(MPI_Iprobe, 0, 3, WORLD, &found, MPI_STATUS_IGNORE);
	receive(0, 3, 12);
}

static void matched_probes(void)
{
	if (rank == 1)
		receive_matched();
	for (int tag = 1; tag <= 3 && rank == 0; tag++)
		send(1, tag, tag);
}

/* It is the probe that matches a message, so the second one can be received first. */
static void matched_out_of_order(void)
{
	MPI_Message messages[2];

	for (int i = 0; i < 2; i++) {
		if (rank == 0)
			send(1, 5, i + 1);
		else
			CALL(MPI_Mprobe, 0, 5, WORLD, &messages[i], MPI_STATUS_IGNORE);
	}
	for (int i = 1; i >= 0 && rank == 1; i--) {
		CALL(MPI_Mrecv, in, ROOM, MPI_INT, &messages[i], MPI_STATUS_IGNORE);
		book_receive(4L * (i + 1));
	}
}

static void proc_null(void)
{
	MPI_Request requests[4];
	MPI_Message message;
	MPI_Status status;

	CALL(MPI_Send, out, 9, MPI_INT, MPI_PROC_NULL, 1, WORLD);
	CALL(MPI_Recv, in, 9, MPI_INT, MPI_PROC_NULL, 1, WORLD, &status);
	require_status(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
	CALL(MPI_Isend, out, 9, MPI_INT, MPI_PROC_NULL, 1, WORLD, &requests[0]);
	CALL(MPI_Irecv, in, 9, MPI_INT, MPI_PROC_NULL, 1, WORLD, &requests[1]);
	CALL(MPI_Send_init, out, 9, MPI_INT, MPI_PROC_NULL, 1, WORLD, &requests[2]);
	CALL(MPI_Recv_init, in, 9, MPI_INT, MPI_PROC_NULL, 1, WORLD, &requests[3]);
	CALL(MPI_Startall, 2, &requests[2]);
	CALL(MPI_Waitall, 4, requests, MPI_STATUSES_IGNORE);
	CALL(MPI_Request_free, &requests[2]);
	CALL(MPI_Request_free, &requests[3]);
	CALL(MPI_Mprobe, MPI_PROC_NULL, 1, WORLD, &message, MPI_STATUS_IGNORE);
	CALL(MPI_Mrecv, in, 9, MPI_INT, &message, MPI_STATUS_IGNORE);
	CALL(MPI_Sendrecv, out, 3, MPI_INT, rank == 0 ? 1 : MPI_PROC_NULL, 2, in, 9, MPI_INT,
	     rank == 0 ? MPI_PROC_NULL : 0, 2, WORLD, MPI_STATUS_IGNORE);
	if (rank == 0)
		book_send(1, 12);
	else
		book_receive(12);
}

/* Each type is freed before the next is made, so its handle comes back with another size. */
static void derived_types(void)
{
	for (int blocks = 1; blocks <= 3; blocks++) {
		MPI_Datatype strided;
		MPI_Request request;

		CALL(MPI_Type_vector, blocks, 2, 5, MPI_INT, &strided);
		CALL(MPI_Type_commit, &strided);
		if (rank == 0) {
			CALL(MPI_Isend, out, 2, strided, 1, blocks, WORLD, &request);
			book_send(1, 16L * blocks);
		} else {
			CALL(MPI_Irecv, in, 10, strided, 0, blocks, WORLD, &request);
		}
		CALL(MPI_Type_free, &strided);
		CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);
		book_receive(rank == 1 ? 16L * blocks : 0);
	}
	REQUIRE(rank == 0 || (in[5] == out[5] && in[11] == out[11]));
}

/* The message ends in the middle of the receiver's type, so MPI_Get_count is undefined for it. */
static void partial_type(void)
{
	MPI_Datatype pair;

	if (rank == 0) {
		send(1, 1, 3);
		return;
	}
	CALL(MPI_Type_contiguous, 2, MPI_INT, &pair);
	CALL(MPI_Type_commit, &pair);
	CALL(MPI_Recv, in, 2, pair, 0, 1, WORLD, MPI_STATUS_IGNORE);
	book_receive(12);
	CALL(MPI_Type_free, &pair);
}

static int errors_handled;

static void count_error(MPI_Comm *comm, int *code, ...) // NOLINT(readability-non-const-parameter): MPI's signature
{
	(void)comm;
	(void)code;
	errors_handled++;
}

static int class_of(int error)
{
	CALL(MPI_Error_class, error, &error);
	return error;
}

/* Since MPI 4, the error of a call without a valid communicator goes to MPI_COMM_SELF. */
static void handle_errors_with(MPI_Errhandler handler)
{
	CALL(MPI_Comm_set_errhandler, WORLD, handler);
	CALL(MPI_Comm_set_errhandler, MPI_COMM_SELF, handler);
}

static void make_six_errors(void)
{
	MPI_Request request;

	REQUIRE(class_of(CALL(MPI_Send, out, 1, MPI_INT, 99, 1, WORLD)) == MPI_ERR_RANK);
	REQUIRE(class_of(CALL(MPI_Send, out, 1, MPI_DATATYPE_NULL, 0, 1, WORLD)) == MPI_ERR_TYPE);
	REQUIRE(class_of(CALL(MPI_Send, out, 1, MPI_INT, 0, 1, MPI_COMM_NULL)) == MPI_ERR_COMM);
	REQUIRE(class_of(CALL(MPI_Recv, in, -1, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE)) == MPI_ERR_COUNT);
	REQUIRE(class_of(CALL(MPI_Isend, out, 1, MPI_INT, 0, -5, WORLD, &request)) == MPI_ERR_TAG);
	REQUIRE(class_of(CALL(MPI_Bcast, out, 1, MPI_INT, 99, WORLD)) == MPI_ERR_ROOT);
}

/* The counting handler would also see an error that the tracer provokes with the same bad arguments. */
static void errors(void)
{
	MPI_Errhandler counting;

	handle_errors_with(MPI_ERRORS_RETURN);
	make_six_errors();
	CALL(MPI_Comm_create_errhandler, count_error, &counting);
	handle_errors_with(counting);
	make_six_errors();
	REQUIRE(errors_handled == 6);
	if (rank == 0)
		send(1, 1, 2);
	else
		receive(0, 1, 8);
}

static void hide_error(void *object, int *code, ...)
{
	(void)object;
	errors_handled++;
	*code = MPI_SUCCESS;
}

/* Open MPI returns some errors all the same, and checks fewer pointers. */
#ifdef OPEN_MPI
#define HIDES_ALL_ERRORS 0
#else
#define HIDES_ALL_ERRORS 1
#endif

#define FAIL(...)                                                                                                      \
	({                                                                                                             \
		int before = errors_handled;                                                                           \
		int result = CALL(__VA_ARGS__);                                                                        \
		REQUIRE(errors_handled == before + 1 && (result == MPI_SUCCESS || !HIDES_ALL_ERRORS));                 \
	})

static void fail_on_communicator(MPI_Comm own)
{
	MPI_Comm no_comm = (MPI_Comm)1;
	MPI_Request no_request = MPI_REQUEST_NULL;
	MPI_Win no_window = MPI_WIN_NULL;

	FAIL(MPI_Send, out, 1, MPI_INT, 1 - rank, -5, own);
	if (HIDES_ALL_ERRORS) {
		FAIL(MPI_Send, out, 1, (MPI_Datatype)1, 1 - rank, 1, own);
		FAIL(MPI_Iprobe, 0, 1, own, NULL, MPI_STATUS_IGNORE);
		FAIL(MPI_Intercomm_create, own, 99, WORLD, 0, 1, &no_comm);
	}
	FAIL(MPI_Recv, in, -1, MPI_INT, 0, 1, own, MPI_STATUS_IGNORE);
	FAIL(MPI_Sendrecv, out, 1, MPI_INT, MPI_PROC_NULL, 1, in, -1, MPI_INT, 0, 1, own, MPI_STATUS_IGNORE);
	FAIL(MPI_Isend, out, 1, MPI_INT, 99, 1, own, &no_request);
	FAIL(MPI_Irecv, in, 1, MPI_INT, 0, 1, own, NULL);
	FAIL(MPI_Bcast, out, 1, MPI_DATATYPE_NULL, 0, own);
	FAIL(MPI_Bcast, out, 1, MPI_INT, 99, own);
	FAIL(MPI_Comm_dup, own, NULL);
	FAIL(MPI_Cart_create, own, 1, (int[]){99}, (int[]){0}, 0, &no_comm);
	FAIL(MPI_Win_create, in, -1, 1, MPI_INFO_NULL, own, &no_window);
}

static void fail_on_window(void)
{
	MPI_Errhandler hiding;
	MPI_Win window;

	CALL(MPI_Win_create_errhandler, (MPI_Win_errhandler_function *)hide_error, &hiding);
	CALL(MPI_Win_create, in, sizeof(int), 1, MPI_INFO_NULL, WORLD, &window);
	CALL(MPI_Win_set_errhandler, window, hiding);
	FAIL(MPI_Put, out, 1, MPI_INT, 99, 0, 1, MPI_INT, window);
	FAIL(MPI_Win_lock, MPI_LOCK_SHARED, 99, 0, window);
	CALL(MPI_Win_free, &window);
}

static int fail_while_copying(MPI_Comm comm, int key, void *own, void *value, void *copy, int *is_copied)
{
	(void)comm, (void)key, (void)value, (void)copy;
	*is_copied = 0;
	if (rank == 0)
		MPI_Send(out, 1, MPI_INT, 99, 1, *(MPI_Comm *)own);
	return MPI_SUCCESS;
}

/* The callback's call fails, and the one around it does not: the trace has to know the new communicator. */
static void fail_in_callback(MPI_Comm own)
{
	MPI_Comm copy;
	int key, before = errors_handled;

	CALL(MPI_Comm_create_keyval, fail_while_copying, MPI_COMM_NULL_DELETE_FN, &key, &own);
	CALL(MPI_Comm_set_attr, WORLD, key, NULL);
	CALL(MPI_Comm_dup, WORLD, &copy);
	REQUIRE(errors_handled == before + (rank == 0));
	CALL(MPI_Comm_delete_attr, WORLD, key);
	CALL(MPI_Barrier, copy);
}

/* The world's errors stay fatal, as the tracer's would go there. */
static void hidden_errors(void)
{
	MPI_Errhandler hiding;
	MPI_Comm own;

	CALL(MPI_Comm_create_errhandler, (MPI_Comm_errhandler_function *)hide_error, &hiding);
	CALL(MPI_Comm_dup, WORLD, &own);
	CALL(MPI_Comm_set_errhandler, own, hiding);
	fail_on_communicator(own);
	fail_on_window();
	fail_in_callback(own);
	/* This error is not that of the next call. */
	FAIL(MPI_Comm_call_errhandler, own, MPI_ERR_OTHER);
	if (rank == 0)
		send(1, 1, 2);
	else
		receive(0, 1, 8);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"modes", modes},
	        {"sizes", sizes},
	        {"ring", ring},
	        {"wildcards", wildcards},
	        {"matched_probes", matched_probes},
	        {"matched_out_of_order", matched_out_of_order},
	        {"proc_null", proc_null},
	        {"derived_types", derived_types},
	        {"partial_type", partial_type},
	        {"errors", errors},
	        {"hidden_errors", hidden_errors},
	};

	return ledger_main(argc, argv, scenarios, LENGTH(scenarios));
}
