/* A library for Python to load. It goes wrong unless its regions and its thread numbers come from one runtime. */
#include <omp.h>

int sum_of_ranks(void);

int sum_of_ranks(void)
{
	int sum = 0;
#pragma omp parallel num_threads(4)
#pragma omp critical
	sum += omp_get_thread_num();
	return sum;
}

/* The primary holds the loader's lock here. */
__attribute__((constructor)) static void load(void)
{
	sum_of_ranks();
}
