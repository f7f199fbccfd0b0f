/* Addresses to function names and source lines, from ELF symbols and DWARF. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Strings live until symbols_close(). */
struct symbol {
	const char *name;    /* demangled, without parameters; "libfoo.so+0x1a40" (its start) for a nameless function */
	const char *mangled; /* tells overloads apart; the same as `name` where there is no other */
	const char *file;    /* of the address in this function, as a full path; NULL where unknown */
	const char *declared_file; /* of the function itself; NULL where unknown */
	int line;
	int declared_line;
};

struct symbols;

/*
 * Reads the module from `file`, a copy of what was loaded from `original_path`; separate debug files are looked for
 * by build id and beside the original, never on the network. With `file` NULL or unreadable all functions are nameless.
 */
struct symbols *symbols_open(const char *file, const char *original_path);

/*
 * Before the first symbols_resolve(): leaves the DWARF unread, so that there are names but no lines and no inlined
 * functions. A distribution's debug file is compressed, and takes tens of milliseconds to open.
 */
void symbols_use_names_only(struct symbols *symbols);

/*
 * `address` is an ELF virtual address inside an instruction, and `function_start` the start of its function by the
 * unwind tables (0 if unknown). Fills `chain` with the function that holds it and then those inlined there, outermost
 * first, and returns their number: at least 1, at most `max`. One thread at a time for each `symbols`.
 */
size_t symbols_resolve(struct symbols *symbols, uint64_t address, uint64_t function_start, struct symbol *chain,
                       size_t max);

/* Gives the functions of the symbol tables one by one, by rising start, aliases too. False past the last. */
bool symbols_function_at(struct symbols *symbols, size_t index, uint64_t *start, uint64_t *end);

/* The linker's name for one of those, without clone suffixes. */
const char *symbols_linked_name(struct symbols *symbols, uint64_t start);

void symbols_close(struct symbols *symbols);

/* Whether the file at `path` has this GNU build id, given in lower-case hex. */
bool symbols_file_has_build_id(const char *path, const char *build_id);
