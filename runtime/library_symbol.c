#include "runtime/library_symbol.h"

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

void *library_symbol(const struct link_map *library, const char *name)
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
