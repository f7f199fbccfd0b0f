#include "merge/symbols_table.h"

#include "merge/symbols_ranges.h"

#include <stdbool.h>
#include <string.h>

#define VERSION_HIDDEN 0x8000

struct function {
	const char *name;
	bool is_local;
	bool is_obsolete; /* exported only for programs linked against an older version */
};

struct symbol_table {
	GArray *sized, *unsized; /* of ranges of struct function */
	GPtrArray *blocks;
};

static Elf_Data *find_versions(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);)
		if (header.sh_type == SHT_GNU_versym)
			return elf_getdata(section, NULL);
	return NULL;
}

static bool is_function(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	/* Assembly often leaves the type out. */
	return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
	       (type == STT_FUNC || type == STT_GNU_IFUNC ||
	        (type == STT_NOTYPE && GELF_ST_BIND(symbol->st_info) != STB_LOCAL));
}

static void add_section(struct symbol_table *table, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = elf_getdata(section, NULL);
	Elf_Data *versions = header->sh_type == SHT_DYNSYM ? find_versions(elf) : NULL;
	size_t count = data ? data->d_size / gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT) : 0;
	struct function *function = g_new(struct function, count);
	GElf_Sym symbol;
	GElf_Versym version;

	g_ptr_array_add(table->blocks, function);
	for (int i = 0; (size_t)i < count && gelf_getsym(data, i, &symbol); i++) {
		const char *name = is_function(&symbol) ? elf_strptr(elf, header->sh_link, symbol.st_name) : NULL;

		if (!name || !*name)
			continue;
		*function = (struct function){name, GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
		                              gelf_getversym(versions, i, &version) && version & VERSION_HIDDEN};
		ranges_add(symbol.st_size ? table->sized : table->unsized, symbol.st_value,
		           symbol.st_value + MAX(symbol.st_size, 1), function++);
	}
}

static void add_file(struct symbol_table *table, Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);)
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			add_section(table, elf, section, &header);
}

struct symbol_table *symbol_table_new(Elf *elf, Elf *debug_elf)
{
	struct symbol_table *table = g_new(struct symbol_table, 1);

	*table = (struct symbol_table){ranges_new(), ranges_new(), g_ptr_array_new_with_free_func(g_free)};
	add_file(table, elf);
	add_file(table, debug_elf);
	ranges_sort(table->sized);
	ranges_sort(table->unsized);
	return table;
}

void symbol_table_free(struct symbol_table *table)
{
	if (!table)
		return;
	g_array_unref(table->sized);
	g_array_unref(table->unsized);
	g_ptr_array_unref(table->blocks);
	g_free(table);
}

const GArray *symbol_table_ranges(const struct symbol_table *table)
{
	return table->sized;
}

/* Lower is better: malloc before __libc_malloc, MPI_Send before PMPI_Send. */
static uint64_t obscurity(const struct function *function)
{
	size_t length = strcspn(function->name, "@");
	bool obsolete = function->is_obsolete || (function->name[length] && function->name[length + 1] != '@');

	return (uint64_t)function->is_local << 50 | (uint64_t)MIN(strspn(function->name, "_"), 255) << 41 |
	       (uint64_t)obsolete << 40 | length;
}

static bool is_preferred(const struct function *a, const struct function *b)
{
	uint64_t left = obscurity(a), right = obscurity(b);

	return left != right ? left < right : strcmp(a->name, b->name) < 0;
}

static const char *find_best(const GArray *ranges, uint64_t address)
{
	const struct address_range *found = ranges_find(ranges, address), *first = (const void *)ranges->data;

	if (!found)
		return NULL;

	const struct function *best = found->item;

	for (const struct address_range *alias = found; alias > first && (--alias)->start == found->start;)
		if (alias->end > address && is_preferred(alias->item, best))
			best = alias->item;
	return best->name;
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address, uint64_t function_start)
{
	const char *name = find_best(table->sized, address);

	return name ? name : find_best(table->unsized, function_start ? function_start : address);
}
