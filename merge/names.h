/* Nodes to functions and source lines. Each address is resolved once; equal things are one pointer, text too. */
#pragma once

#include "common/calls.h"
#include "merge/facts.h"

enum function_kind {
	FUNCTION_PROGRAM,
	FUNCTION_MPI,
	FUNCTION_SAMPLED,
	FUNCTION_ARTIFICIAL
};

struct function {
	const char *name;
	const char *mangled;
	const char *module; /* NULL where unknown, like the file */
	const char *file;
	int line;
	enum function_kind kind;
	enum call_role role;
};

/* A position in a function. */
struct position {
	const struct function *function;
	const char *file; /* NULL where unknown */
	int line;
	const char *site; /* "solver.c:88" or "solve+0x1f"; NULL in what is not code */
};

/* The function that holds an address, then those that are inlined there. */
struct place {
	const char *missing_module; /* the path of a binary that could not be read any more, or NULL */
	size_t count;
	struct position chain[];
};

static inline const struct position *place_innermost(const struct place *place)
{
	return &place->chain[place->count - 1];
}

struct names;

struct names *names_new(const char *raw_directory);

/* For the root, a frame, a broken stack or a call. */
const struct place *names_place(struct names *names, const struct facts *facts, const struct node *node);

const struct function *names_artificial(struct names *names, const char *name);

void names_free(struct names *names);

typedef struct names Names;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Names, names_free)
