/* The search ends at libc, so it only meets libraries that were loaded at the start and are never unloaded. */
#include "runtime/io/next.h"

#include <errno.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/auxv.h>

#define VERSION_IS_HIDDEN 0x8000

struct exports {
	const ElfW(Sym) * symbols;
	const char *names;
	const ElfW(Versym) * versions;
	const uint32_t *gnu_hash;
	const uint32_t *sysv_hash;
};

static const void *find_table(const struct link_map *library, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = library->l_ld; entry && entry->d_tag != DT_NULL; entry++)
		/* The loader relocates the entries only where it can write to them. */
		if (entry->d_tag == tag)
			return (const void *)(entry->d_un.d_ptr +
			                      (entry->d_un.d_ptr < library->l_addr ? library->l_addr : 0));
	return NULL;
}

/* Not strcmp(), which a sanitizer that is still starting up may have replaced. */
static bool is_same_name(const char *a, const char *b)
{
	for (; *a && *a == *b; a++)
		b++;
	return *a == *b;
}

static bool defines(const struct exports *exports, uint32_t index, const char *name)
{
	const ElfW(Sym) *symbol = &exports->symbols[index];
	return symbol->st_shndx != SHN_UNDEF && !(exports->versions && exports->versions[index] & VERSION_IS_HIDDEN) &&
	       is_same_name(exports->names + symbol->st_name, name);
}

/* The table: the number of buckets, the first symbol, the filter's size and shift; the filter, buckets and hashes. */
static uint32_t search_by_hash(const struct exports *exports, const char *name)
{
	const uint32_t *table = exports->gnu_hash;
	const uint32_t *buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof(*table));
	const uint32_t *hashes = buckets + table[0];
	uint32_t hash = 5381;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (uint8_t)*at;
	for (uint32_t index = table[0] ? buckets[hash % table[0]] : 0; index; index++) {
		uint32_t stored = hashes[index - table[1]];
		if ((stored | 1) == (hash | 1) && defines(exports, index, name))
			return index;
		if (stored & 1)
			break;
	}
	return 0;
}

/* The older table has the number of symbols as its second word. */
static uint32_t search_all(const struct exports *exports, const char *name)
{
	for (uint32_t index = 1; exports->sysv_hash && index < exports->sysv_hash[1]; index++)
		if (defines(exports, index, name))
			return index;
	return 0;
}

static void *find_in(const struct link_map *library, const char *name)
{
	struct exports exports = {find_table(library, DT_SYMTAB), find_table(library, DT_STRTAB),
	                          find_table(library, DT_VERSYM), find_table(library, DT_GNU_HASH),
	                          find_table(library, DT_HASH)};
	if (!exports.symbols || !exports.names)
		return NULL;
	uint32_t index = exports.gnu_hash ? search_by_hash(&exports, name) : search_all(&exports, name);
	if (!index)
		return NULL;
	void *address = (void *)(library->l_addr + exports.symbols[index].st_value);
	bool is_resolver = ELF64_ST_TYPE(exports.symbols[index].st_info) == STT_GNU_IFUNC;
	return is_resolver ? ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP)) : address;
}

static long missing_function(void)
{
	errno = ENOSYS;
	return -1;
}

/* Returns the first library after ours that has the function, or NULL. */
static const struct link_map *next_library(const char *name)
{
	const struct link_map *library = _r_debug.r_map;
	while (library && library->l_ld != _DYNAMIC)
		library = library->l_next;
	while (library && (library = library->l_next) && !find_in(library, name))
		if (find_in(library, "gnu_get_libc_version"))
			return NULL;
	return library;
}

void *next_function(const char *name)
{
	const struct link_map *library = next_library(name);
	return library ? find_in(library, name) : (void *)missing_function;
}

bool next_is_programs_own(const char *name)
{
	const struct link_map *library = next_library(name);
	return library && !find_in(library, "gnu_get_libc_version") && !find_in(library, "__sanitizer_set_report_path");
}
