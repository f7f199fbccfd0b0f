#include "spank/got.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct executable {
	ElfW(Addr) base;
	const ElfW(Dyn) * dynamic;
	ElfW(Addr) read_only_start, read_only_end; /* RELRO */
};

static ElfW(Addr) page_of(ElfW(Addr) address)
{
	return address & -(ElfW(Addr))getpagesize();
}

/* The loader lists the executable first. */
static int read_first_object(struct dl_phdr_info *object, size_t size, void *result)
{
	struct executable *executable = result;
	(void)size;
	executable->base = object->dlpi_addr;
	for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
	     segment++) {
		ElfW(Addr) start = object->dlpi_addr + segment->p_vaddr;
		if (segment->p_type == PT_DYNAMIC) {
			executable->dynamic = (const ElfW(Dyn) *)start;
		} else if (segment->p_type == PT_GNU_RELRO) {
			executable->read_only_start = page_of(start);
			executable->read_only_end = page_of(start + segment->p_memsz);
		}
	}
	return 1;
}

static ElfW(Addr) dynamic_value(const struct executable *executable, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = executable->dynamic; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* glibc has already added the base on most architectures. */
static const void *dynamic_table(const struct executable *executable, ElfW(Sxword) tag)
{
	ElfW(Addr) address = dynamic_value(executable, tag);
	return (const void *)(address && address < executable->base ? executable->base + address : address);
}

static bool write_slot(const struct executable *executable, ElfW(Addr) slot, void *value)
{
	bool read_only = slot >= executable->read_only_start && slot < executable->read_only_end;
	void *page = (void *)page_of(slot);
	if (read_only && mprotect(page, getpagesize(), PROT_READ | PROT_WRITE))
		return false;
	*(void **)slot = value;
	if (read_only)
		mprotect(page, getpagesize(), PROT_READ);
	return true;
}

static bool redirect_in(const struct executable *executable, ElfW(Sxword) table_tag, ElfW(Sxword) size_tag,
                        const char *name, void *replacement)
{
	const ElfW(Rela) *relocations = dynamic_table(executable, table_tag);
	const ElfW(Sym) *symbols = dynamic_table(executable, DT_SYMTAB);
	const char *names = dynamic_table(executable, DT_STRTAB);
	size_t count = relocations && symbols && names ? dynamic_value(executable, size_tag) / sizeof(*relocations) : 0;
	bool found = false;
	for (size_t i = 0; i < count; i++)
		if (strcmp(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, name) == 0)
			found |= write_slot(executable, executable->base + relocations[i].r_offset, replacement);
	return found;
}

_Static_assert(sizeof(void *) == 8, "32-bit systems have other relocation records");

bool got_redirect(const char *name, void *replacement)
{
	struct executable executable = {0};
	dl_iterate_phdr(read_first_object, &executable);
	bool in_plt = redirect_in(&executable, DT_JMPREL, DT_PLTRELSZ, name, replacement);
	/* Where a build with -fno-plt has the slot. */
	bool in_data = redirect_in(&executable, DT_RELA, DT_RELASZ, name, replacement);
	return in_plt || in_data;
}
