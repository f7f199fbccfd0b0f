/* The kernel's list of this process's mappings. Async-signal-safe, but for one caller at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mapping {
	uintptr_t start, end;
	uint64_t offset, inode;
	bool executable;
	const char *path; /* without " (deleted)"; empty for anonymous memory; valid during the visit */
};

/* Visits the mappings in address order. Returns false if the list could not be read to its end. */
bool maps_for_each(void (*visit)(const struct mapping *mapping, void *data), void *data);
