#include "common/got.h"

#include <sys/mman.h>
#include <unistd.h>

struct object {
	ElfW(Addr) base;
	const ElfW(Dyn) * dynamic;
	ElfW(Addr) read_only_start, read_only_end; /* RELRO */
};

static ElfW(Addr) page_of(ElfW(Addr) address)
{
	return address & -(ElfW(Addr))getpagesize();
}

/* The loader lists the executable first. */
static int read_object(struct dl_phdr_info *info, size_t size, void *result)
{
	struct object *object = result;
	(void)size;
	if (object->base != GOT_EXECUTABLE && object->base != info->dlpi_addr)
		return 0;
	object->base = info->dlpi_addr;
	for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
		ElfW(Addr) start = info->dlpi_addr + segment->p_vaddr;
		if (segment->p_type == PT_DYNAMIC) {
			object->dynamic = (const ElfW(Dyn) *)start;
		} else if (segment->p_type == PT_GNU_RELRO) {
			object->read_only_start = page_of(start);
			object->read_only_end = page_of(start + segment->p_memsz);
		}
	}
	return 1;
}

static ElfW(Addr) dynamic_value(const struct object *object, ElfW(Sxword) tag)
{
	for (const ElfW(Dyn) *entry = object->dynamic; entry && entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == tag)
			return entry->d_un.d_val;
	return 0;
}

/* glibc has already added the base on most architectures. */
static const void *dynamic_table(const struct object *object, ElfW(Sxword) tag)
{
	ElfW(Addr) address = dynamic_value(object, tag);
	return (const void *)(address && address < object->base ? object->base + address : address);
}

static bool write_slot(const struct object *object, ElfW(Addr) slot, void *value)
{
	bool read_only = slot >= object->read_only_start && slot < object->read_only_end;
	void *page = (void *)page_of(slot);
	if (read_only && mprotect(page, getpagesize(), PROT_READ | PROT_WRITE))
		return false;
	*(void **)slot = value;
	if (read_only)
		mprotect(page, getpagesize(), PROT_READ);
	return true;
}

static bool rewrite_in(const struct object *object, ElfW(Sxword) table_tag, ElfW(Sxword) size_tag, got_chooser *choose,
                       const void *context)
{
	const ElfW(Rela) *relocations = dynamic_table(object, table_tag);
	const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
	const char *names = dynamic_table(object, DT_STRTAB);
	size_t count = relocations && symbols && names ? dynamic_value(object, size_tag) / sizeof(*relocations) : 0;
	bool found = false;
	/* Those without a symbol come first, and a large library has millions. */
	for (size_t i = table_tag == DT_RELA ? dynamic_value(object, DT_RELACOUNT) : 0; i < count; i++) {
		const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
		void *replacement = NULL;
		if (choose(symbol, names + symbol->st_name, context, &replacement))
			found |= write_slot(object, object->base + relocations[i].r_offset, replacement);
	}
	return found;
}

_Static_assert(sizeof(void *) == 8, "32-bit systems have other relocation records");

bool got_rewrite(uintptr_t bias, got_chooser *choose, const void *context)
{
	struct object object = {.base = bias};
	dl_iterate_phdr(read_object, &object);
	bool in_plt = rewrite_in(&object, DT_JMPREL, DT_PLTRELSZ, choose, context);
	/* Where a build with -fno-plt has the slot, and where a function's address is taken. */
	bool in_data = rewrite_in(&object, DT_RELA, DT_RELASZ, choose, context);
	return in_plt || in_data;
}
