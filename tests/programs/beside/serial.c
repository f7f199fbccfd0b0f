/* Uses the stubs, and exits with 3. */
#include "stubs.h"

#include <stdio.h>

#ifdef OWN_ASAN_DEFAULTS
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "detect_leaks=0";
}
#endif

int main(void)
{
	double given = 2.5, sum = 0;
	int errors, size = 0;

	mpi_init_(&errors);
	errors += MPI_Comm_size(STUB_WORLD, &size);
	errors += MPI_Allreduce(&given, &sum, 1, STUB_DOUBLE, 0, STUB_WORLD);
	printf("size %d, sum %.1f, time %.1f, errors %d\n", size, sum, MPI_Wtime(), errors);
	return 3 + MPI_Finalize();
}
