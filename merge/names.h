/* Nodes to functions and source lines. Each address is resolved once; equal things are one pointer, text too. */
#pragma once

#include "merge/facts.h"

#include <otf2/otf2.h>

/* id, name in the profile, OTF2 paradigm */
#define FUNCTION_KINDS(X)                                                                                              \
	X(PROGRAM, "program", MEASUREMENT_SYSTEM)                                                                      \
	X(ARTIFICIAL, "artificial", MEASUREMENT_SYSTEM)                                                                \
	X(SAMPLED, "sampled", SAMPLING)                                                                                \
	X(MPI, "mpi", MPI)                                                                                             \
	X(IO, "io", NONE)                                                                                              \
	X(OPENMP, "openmp", OPENMP)                                                                                    \
	X(INSTRUMENTED, "instrumented", COMPILER)                                                                      \
	X(NAMED, "region", USER)

#define FUNCTION_KIND_ID(id, name, paradigm) FUNCTION_##id,
enum function_kind {
	FUNCTION_KINDS(FUNCTION_KIND_ID)
};

struct function {
	const char *name;
	const char *mangled;
	const char *module; /* NULL where unknown, like the file */
	const char *file;
	int line;
	enum function_kind kind;
	OTF2_RegionRole role;
	const struct function *sampled; /* of an instrumented function: the same code as stack frames have it */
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

/* Returns NULL for a node that is not part of a call path. */
const struct place *names_place(struct names *names, const struct facts *facts, const struct node *node);

const struct function *names_artificial(struct names *names, const char *name);

void names_free(struct names *names);

typedef struct names Names;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Names, names_free)
