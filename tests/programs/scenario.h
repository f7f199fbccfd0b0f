/* A test program holds several scenarios, and its first argument names one. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

/* The programs check their own results, so a tracer that changes one fails the test. */
#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)

static inline void require(int holds, const char *condition, const char *file, int line)
{
	if (holds)
		return;
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
	exit(EXIT_FAILURE);
}

struct scenario {
	const char *name;
	void (*run)(void);
};

/* The arguments that follow the scenario's name. */
static char **arguments;

static inline long number_argument(int index)
{
	for (int i = 0; i <= index; i++)
		REQUIRE(arguments[i] != NULL);
	return strtol(arguments[index], NULL, 10);
}

static inline const struct scenario *scenario_find(char **argv, const struct scenario *scenarios, int count)
{
	for (int i = 0; argv[1] && i < count; i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			arguments = argv + 2;
			return &scenarios[i];
		}
	}
	fprintf(stderr, "%s: name one of these scenarios:", argv[0]);
	for (int i = 0; i < count; i++)
		fprintf(stderr, " %s", scenarios[i].name);
	fputc('\n', stderr);
	exit(2);
}
