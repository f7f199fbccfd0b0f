/*
 * An MPI test program keeps its own books: every call with its line, and the bytes and messages that it moved. Each
 * rank leaves them in ledger.<rank>.json, and the tests require strail's figures to be the same.
 */
#pragma once

#include "scenario.h"

#include <mpi.h>

#define MAX_RANKS 8

struct site {
	const char *function;
	const char *file;
	int line;
	long calls;
	long sent_bytes;
	long received_bytes;
	struct site *next;
};

static struct {
	struct site *sites;
	struct site *last_call;
	long messages[MAX_RANKS];
	long message_bytes[MAX_RANKS];
} ledger;

static int rank;
static int ranks;

#define CALL(name, ...)                                                                                                \
	({                                                                                                             \
		static struct site site = {.function = #name, .file = __FILE_NAME__, .line = __LINE__};                \
		book_call(&site);                                                                                      \
		name(__VA_ARGS__);                                                                                     \
	})

static inline void book_call(struct site *site)
{
	if (site->calls++ == 0) {
		site->next = ledger.sites;
		ledger.sites = site;
	}
	ledger.last_call = site;
}

/* These three book to the latest call. A receive belongs to the call that first finds it complete. */
static inline void book_bytes(long sent, long received)
{
	ledger.last_call->sent_bytes += sent;
	ledger.last_call->received_bytes += received;
}

static inline void book_send(int world_rank, long bytes)
{
	book_bytes(bytes, 0);
	ledger.messages[world_rank]++;
	ledger.message_bytes[world_rank] += bytes;
}

static inline void book_receive(long bytes)
{
	book_bytes(0, bytes);
}

static inline void ledger_write(void)
{
	char path[32];

	snprintf(path, sizeof(path), "ledger.%d.json", rank);
	FILE *file = fopen(path, "w");
	REQUIRE(file != NULL);
	for (const struct site *site = ledger.sites; site; site = site->next)
		fprintf(file,
		        "{\"function\": \"%s\", \"site\": \"%s:%d\", \"calls\": %ld, \"bytes_sent\": %ld, "
		        "\"bytes_received\": %ld}\n",
		        site->function, site->file, site->line, site->calls, site->sent_bytes, site->received_bytes);
	for (int peer = 0; peer < ranks; peer++) {
		if (ledger.messages[peer])
			fprintf(file, "{\"sender\": %d, \"receiver\": %d, \"count\": %ld, \"bytes\": %ld}\n", rank,
			        peer, ledger.messages[peer], ledger.message_bytes[peer]);
	}
	REQUIRE(fclose(file) == 0);
}

static inline int ledger_main(int argc, char **argv, const struct scenario *scenarios, int count)
{
	const struct scenario *scenario = scenario_find(argv, scenarios, count);

	CALL(MPI_Init, &argc, &argv);
	CALL(MPI_Comm_rank, MPI_COMM_WORLD, &rank);
	CALL(MPI_Comm_size, MPI_COMM_WORLD, &ranks);
	REQUIRE(ranks <= MAX_RANKS);
	scenario->run();
	CALL(MPI_Finalize);
	ledger_write();
	return 0;
}
