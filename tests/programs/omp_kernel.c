/* Times empty parallel regions of two threads: omp_kernel REGIONS prints the ns a region of each of 21 blocks. */
#include "clock.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define BLOCKS 21

static struct {
	_Alignas(128) long count;
} visits[2];

int main(int argc, char **argv)
{
	long regions = argc > 1 ? strtol(argv[1], NULL, 10) / BLOCKS + 1 : 1;
	double block_ns[BLOCKS];
	for (int block = 0; block < BLOCKS; block++) {
		double start_s = clock_s(CLOCK_MONOTONIC);
		for (long i = 0; i < regions; i++) {
#pragma omp parallel num_threads(2)
			visits[omp_get_thread_num()].count++;
		}
		block_ns[block] = (clock_s(CLOCK_MONOTONIC) - start_s) * 1e9 / (double)regions;
	}
	printf("{\"regions\": %ld, \"blocks_ns\": [", regions * BLOCKS);
	for (int block = 0; block < BLOCKS; block++)
		printf("%.1f%s", block_ns[block], block + 1 < BLOCKS ? ", " : "]}\n");
	return visits[1].count != regions * BLOCKS;
}
