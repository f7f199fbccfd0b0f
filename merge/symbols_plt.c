#include "merge/symbols_plt.h"

#include "merge/symbols_files.h"
#include "merge/symbols_ranges.h"

#include <string.h>

#define STUB_BYTES 16

struct plt {
	Elf *elf;
	const struct symbol_table *table;
	GArray *sections; /* of ranges of Elf_Scn */
	GArray *targets;  /* of ranges of symbol names, one for each GOT slot; NULL until needed */
};

struct plt *plt_new(Elf *elf, const struct symbol_table *table)
{
	struct plt *plt = g_new(struct plt, 1);
	GElf_Shdr header;

	*plt = (struct plt){elf, table, ranges_new(), NULL};
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		const char *name = elf_file_section_name(elf, &header);

		if (name && (g_str_has_prefix(name, ".plt") || strcmp(name, ".iplt") == 0))
			ranges_add(plt->sections, header.sh_addr, header.sh_addr + header.sh_size, section);
	}
	ranges_sort(plt->sections);
	return plt;
}

void plt_free(struct plt *plt)
{
	if (!plt)
		return;
	g_array_unref(plt->sections);
	g_clear_pointer(&plt->targets, g_array_unref);
	g_free(plt);
}

static const char *relocation_target(const struct plt *plt, Elf_Scn *symbols, const GElf_Rela *relocation)
{
	uint64_t type = GELF_R_TYPE(relocation->r_info);
	int index = (int)GELF_R_SYM(relocation->r_info);
	GElf_Shdr header;
	GElf_Sym symbol;

	/* A function that is chosen at load time has its name at the code that chooses. */
	if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE)
		return symbol_table_find(plt->table, relocation->r_addend, 0);
	if (!index || type == R_X86_64_64 || type == R_AARCH64_ABS64 || !gelf_getshdr(symbols, &header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), index, &symbol))
		return NULL;
	return elf_strptr(plt->elf, header.sh_link, symbol.st_name);
}

static void read_targets(struct plt *plt)
{
	GElf_Shdr header;
	GElf_Rela relocation;

	plt->targets = ranges_new();
	for (Elf_Scn *section = NULL; (section = elf_nextscn(plt->elf, section)) && gelf_getshdr(section, &header);) {
		Elf_Data *data = header.sh_type == SHT_RELA ? elf_getdata(section, NULL) : NULL;

		for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
			const char *name = relocation_target(plt, elf_getscn(plt->elf, header.sh_link), &relocation);

			if (name)
				ranges_add(plt->targets, relocation.r_offset, relocation.r_offset + 1, (void *)name);
		}
	}
	ranges_sort(plt->targets);
}

/* [endbr64] [bnd] jmp *slot(%rip) */
static uint64_t slot_of_x86_stub(const uint8_t code[STUB_BYTES], uint64_t address)
{
	size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
	int32_t distance;

	at += code[at] == 0xf2;
	memcpy(&distance, code + at + 2, sizeof(distance));
	return code[at] == 0xff && code[at + 1] == 0x25 ? address + at + 6 + distance : 0;
}

/* adrp x16, page; ldr x17, [x16, offset] */
static uint64_t slot_of_aarch64_stub(const uint8_t code[STUB_BYTES], uint64_t address)
{
	uint32_t words[2];

	memcpy(words, code, sizeof(words));
	if ((words[0] & 0x9f00001f) != 0x90000010 || (words[1] & 0xffc003ff) != 0xf9400211)
		return 0;

	int64_t pages = (int32_t)((words[0] >> 5 << 2 | (words[0] >> 29 & 3)) << 11) >> 11;

	return (address & ~(uint64_t)0xfff) + pages * 4096 + (uint64_t)(words[1] >> 10 & 0xfff) * 8;
}

/* Returns the GOT slot that the stub around `address` jumps through, or 0. */
static uint64_t slot_of_stub(Elf *elf, Elf_Scn *section, uint64_t address)
{
	Elf_Data *data = elf_getdata(section, NULL);
	uint8_t code[STUB_BYTES] = {0};
	GElf_Ehdr file;
	GElf_Shdr header;

	if (!data || !data->d_buf || !gelf_getehdr(elf, &file) || !gelf_getshdr(section, &header))
		return 0;

	uint64_t stub_bytes = header.sh_entsize == 8 ? 8 : STUB_BYTES;
	uint64_t offset = (address - header.sh_addr) / stub_bytes * stub_bytes;

	if (offset + stub_bytes > data->d_size)
		return 0;
	memcpy(code, (const uint8_t *)data->d_buf + offset, stub_bytes);
	if (file.e_machine == EM_AARCH64)
		return slot_of_aarch64_stub(code, header.sh_addr + offset);
	return slot_of_x86_stub(code, header.sh_addr + offset);
}

const char *plt_find(struct plt *plt, uint64_t address)
{
	const struct address_range *section = ranges_find(plt->sections, address);

	if (!section)
		return NULL;
	if (!plt->targets)
		read_targets(plt);

	const struct address_range *target = ranges_find(plt->targets, slot_of_stub(plt->elf, section->item, address));

	return target ? target->item : "";
}
