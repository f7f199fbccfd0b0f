/* Makes the given number of MPI calls before and after it does something that a tracer may not expect. */
#include "scenario.h"

#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

static void make_calls(void)
{
	for (long i = number_argument(0); i > 0; i--)
		MPI_Barrier(MPI_COMM_SELF);
}

static void plain(void)
{
}

/* It cannot finalize after this. Its results get the number of standard error. */
static void closing(void)
{
	for (int fd = 0; fd < 1024; fd++)
		close(fd);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		REQUIRE(open("results", O_WRONLY | O_CREAT | O_APPEND, 0666) == fd);
	REQUIRE(chdir("/") == 0 && clearenv() == 0);
	make_calls();
	REQUIRE(write(STDERR_FILENO, "42\n", 3) == 3);
	_exit(0);
}

static void leaving(void)
{
	REQUIRE(chdir("/") == 0 && clearenv() == 0);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {{"plain", plain}, {"closing", closing}, {"leaving", leaving}};
	const struct scenario *scenario = scenario_find(argv, scenarios, LENGTH(scenarios));
	MPI_Init(&argc, &argv);
	make_calls();
	scenario->run();
	make_calls();
	MPI_Finalize();
	return 0;
}
