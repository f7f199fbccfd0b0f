/* Each rank writes 3 blocks of 400 bytes to a shared file and reads 2; and writes one to each of two files of its own.
 */
#include "scenario.h"

#include <mpi.h>

#define COUNT 100

static int block[COUNT];

static void shared(int rank)
{
	MPI_File file;
	MPI_Request request;
	MPI_Offset at = (MPI_Offset)sizeof(block) * 3 * rank;
	REQUIRE(!MPI_File_open(MPI_COMM_WORLD, "./shared", MPI_MODE_RDWR | MPI_MODE_CREATE, MPI_INFO_NULL, &file));
	REQUIRE(!MPI_File_write_at(file, at, block, COUNT, MPI_INT, MPI_STATUS_IGNORE));
	REQUIRE(!MPI_File_write_at_all(file, at + sizeof(block), block, COUNT, MPI_INT, MPI_STATUS_IGNORE));
	REQUIRE(!MPI_File_iwrite_at(file, at + 2 * sizeof(block), block, COUNT, MPI_INT, &request));
	REQUIRE(!MPI_Wait(&request, MPI_STATUS_IGNORE) && !MPI_File_sync(file));
	REQUIRE(!MPI_File_read_at(file, at, block, COUNT, MPI_INT, MPI_STATUS_IGNORE));
	REQUIRE(!MPI_File_read_at_all(file, at, block, COUNT, MPI_INT, MPI_STATUS_IGNORE));
	REQUIRE(!MPI_File_close(&file));
}

static void own(int rank)
{
	char name[32];
	MPI_File file;
	snprintf(name, sizeof(name), "own-%d", rank);
	REQUIRE(!MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_WRONLY | MPI_MODE_CREATE, MPI_INFO_NULL, &file));
	REQUIRE(!MPI_File_write(file, block, COUNT, MPI_INT, MPI_STATUS_IGNORE) && !MPI_File_close(&file));
	snprintf(name, sizeof(name), "plain-%d", rank);
	FILE *stream = fopen(name, "w");
	REQUIRE(stream && fwrite(block, sizeof(block), 1, stream) == 1 && !fclose(stream));
}

/* A file is opened during a pause and used after it, and another the other way round. */
static void paused(void)
{
	FILE *before = fopen("before", "w");
	MPI_Pcontrol(0);
	FILE *during = fopen("during", "w");
	REQUIRE(before && during && fputs("lost", during) >= 0 && !fclose(before));
	MPI_Pcontrol(1);
	before = fopen("before", "w");
	REQUIRE(before && fputs("kept", during) >= 0 && fputs("kept", before) >= 0);
	REQUIRE(!fclose(during) && !fclose(before));
}

int main(int argc, char **argv)
{
	int rank;
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (argc > 1) {
		paused();
	} else {
		shared(rank);
		own(rank);
	}
	return MPI_Finalize();
}
