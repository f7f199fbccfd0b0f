/* `mpi_random traffic SEED ROUNDS`: every rank draws the same schedule of messages and plays its own part in it. */
#include "completion.h"

#define MAX_MESSAGES 24
#define ROOM 4096

struct round {
	MPI_Comm comm;
	int shift; /* a world rank plus this is its rank in comm */
	int number;
	bool any_source;
	struct pending pending;
};

static unsigned short state[3];
static int out[MAX_MESSAGES][ROOM];
static int in[MAX_MESSAGES][ROOM];

static int draw(int limit)
{
	return (int)(nrand48(state) % limit);
}

static MPI_Request *new_request(struct pending *pending, const int *length)
{
	pending->lengths[pending->count] = length;
	return &pending->requests[pending->count++];
}

/* Either the tag or the source keeps a receive from taking a message of the next round. */
static void post_receive(struct round *round, int slot, int sender)
{
	int source = round->any_source ? MPI_ANY_SOURCE : (sender + round->shift) % ranks;
	int tag = round->any_source ? round->number : MPI_ANY_TAG;

	CALL(MPI_Irecv, in[slot], ROOM, MPI_INT, source, tag, round->comm, new_request(&round->pending, in[slot]));
}

static void post_send(struct round *round, int slot, int receiver, int count)
{
	MPI_Request *request = new_request(&round->pending, NULL);
	int member = (receiver + round->shift) % ranks;

	out[slot][0] = 4 * count;
	if (count % 3)
		CALL(MPI_Isend, out[slot], count, MPI_INT, member, round->number, round->comm, request);
	else
		CALL(MPI_Issend, out[slot], count, MPI_INT, member, round->number, round->comm, request);
	book_send(receiver, 4L * count);
}

static void play(struct round *round)
{
	for (int slot = draw(MAX_MESSAGES); slot >= 0; slot--) {
		int sender = draw(ranks);
		int receiver = draw(ranks);
		int count = 1 + draw(draw(2) ? ROOM : 8);

		if (rank == receiver)
			post_receive(round, slot, sender);
		if (rank == sender)
			post_send(round, slot, receiver, count);
	}
	round->pending.ignore_statuses = draw(2);
	complete_all(&round->pending, (draw(FORM_COUNT) + rank) % FORM_COUNT);
	if (draw(4) == 0) {
		int count = draw(100);

		CALL(MPI_Allreduce, out, in, count, MPI_INT, MPI_MAX, round->comm);
		book_bytes(4L * count, 4L * count);
	}
}

static void traffic(void)
{
	MPI_Comm shifted[MAX_RANKS] = {MPI_COMM_WORLD};
	MPI_Request requests[2 * MAX_MESSAGES];
	const int *lengths[2 * MAX_MESSAGES];

	state[1] = number_argument(0);
	for (int shift = 1; shift < ranks; shift++)
		CALL(MPI_Comm_split, MPI_COMM_WORLD, 0, (rank + shift) % ranks, &shifted[shift]);
	for (int number = 0; number < number_argument(1); number++) {
		int shift = draw(ranks);

		play(&(struct round){
		        shifted[shift], shift, number, draw(2), {.requests = requests, .lengths = lengths}});
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {{"traffic", traffic}};

	return ledger_main(argc, argv, scenarios, LENGTH(scenarios));
}
