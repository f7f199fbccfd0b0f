/* Score-P's filter files. Needs libc alone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum filter_verdict {
	FILTER_PASSES,
	FILTER_EXCLUDES,
	FILTER_INSISTS, /* an INCLUDE rule other than * names it */
};

#define FILTER_NAMES 3

/* A function or a named region. What is unknown is NULL. */
struct filter_subject {
	const char *names[FILTER_NAMES]; /* spellings, of which a pattern has to match one */
	const char *mangled;
	const char *file;
};

struct filter_fault {
	unsigned line; /* 0 for the file as a whole */
	char text[256];
};

struct filter;

/* Both return NULL after describing the first fault. */
struct filter *filter_parse(const char *text, size_t length, struct filter_fault *fault);
struct filter *filter_read(const char *path, struct filter_fault *fault);

enum filter_verdict filter_judge(const struct filter *filter, const struct filter_subject *subject);

bool filter_has_file_rules(const struct filter *filter);

void filter_free(struct filter *filter);

/*
 * A module's verdicts, as `strail-node filter` writes them for the runtime, are 64-bit words in rising order: an ELF
 * address, and below it the verdict from there on. The first is for address 0, and the last is VERDICTS_END.
 */
#define VERDICT_BITS 2
#define VERDICTS_END (~0ULL)
