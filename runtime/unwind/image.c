#include "runtime/unwind/image.h"

#include "runtime/unwind/memory.h"

#include <elf.h>
#include <string.h>
#include <sys/auxv.h>

#define SEGMENTS_MAX 64
#define NOTES_MAX 32

struct segments {
	uintptr_t table;
	unsigned count;
};

static bool read_segment(struct segments segments, unsigned index, Elf64_Phdr *segment)
{
	return index < segments.count &&
	       memory_copy(segment, segments.table + index * sizeof(*segment), sizeof(*segment));
}

static bool is_code(const Elf64_Phdr *segment)
{
	return segment->p_type == PT_LOAD && segment->p_flags & PF_X;
}

/* From the code and not from the header, which small files have in several of their mappings. */
static bool find_bias(struct segments segments, const struct mapping *code, uintptr_t *bias)
{
	uint64_t page_mask = ~(getauxval(AT_PAGESZ) - 1);
	Elf64_Phdr segment;

	for (unsigned i = 0; read_segment(segments, i, &segment); i++) {
		if (is_code(&segment) && code->offset >= (segment.p_offset & page_mask) &&
		    code->offset < segment.p_offset + segment.p_filesz) {
			*bias = code->start - code->offset + segment.p_offset - segment.p_vaddr;
			return true;
		}
	}
	return false;
}

static uintptr_t align_up(uintptr_t value, uintptr_t alignment)
{
	return (value + alignment - 1) & ~(alignment - 1);
}

static void find_build_id(struct image *image, const Elf64_Phdr *segment)
{
	uintptr_t at = image->bias + segment->p_vaddr, end = at + segment->p_filesz;
	uintptr_t alignment = segment->p_align == 8 ? 8 : 4;
	struct {
		Elf64_Nhdr header;
		char name[4];
	} note;

	for (int i = 0; i < NOTES_MAX && at + sizeof(note) <= end && memory_copy(&note, at, sizeof(note)); i++) {
		uintptr_t value = align_up(at + sizeof(note.header) + note.header.n_namesz, alignment);
		size_t bytes = note.header.n_descsz < BUILD_ID_BYTES_MAX ? note.header.n_descsz : BUILD_ID_BYTES_MAX;

		if (note.header.n_type == NT_GNU_BUILD_ID && memcmp(note.name, "GNU", 4) == 0 &&
		    memory_copy(image->build_id, value, bytes)) {
			image->build_id_address = value;
			image->build_id_bytes = bytes;
			return;
		}
		at = align_up(value + note.header.n_descsz, alignment);
	}
}

static void note_segment(struct image *image, const Elf64_Phdr *segment)
{
	uintptr_t start = image->bias + segment->p_vaddr;

	if (is_code(segment)) {
		if (!image->code_end)
			image->code_start = start;
		image->code_end = start + segment->p_memsz;
	} else if (segment->p_type == PT_GNU_EH_FRAME) {
		image->unwind_tables = start;
	} else if (segment->p_type == PT_NOTE && !image->build_id_bytes) {
		find_build_id(image, segment);
	}
}

bool image_read(struct image *image, uintptr_t header, const struct mapping *code)
{
	Elf64_Ehdr elf;
	Elf64_Phdr segment;

	if (!memory_copy(&elf, header, sizeof(elf)) || memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0 ||
	    elf.e_ident[EI_CLASS] != ELFCLASS64 || elf.e_phentsize != sizeof(segment) || elf.e_phnum > SEGMENTS_MAX)
		return false;

	struct segments segments = {header + elf.e_phoff, elf.e_phnum};
	unsigned done = 0;

	*image = (struct image){0};
	if (!find_bias(segments, code, &image->bias))
		return false;
	image->entry_point = image->bias + elf.e_entry;
	for (; read_segment(segments, done, &segment); done++)
		note_segment(image, &segment);
	return done == segments.count;
}

bool image_is_present(const struct image *image)
{
	uint8_t build_id[BUILD_ID_BYTES_MAX];
	size_t bytes = image->build_id_bytes;

	return bytes && memory_copy(build_id, image->build_id_address, bytes) &&
	       memcmp(build_id, image->build_id, bytes) == 0;
}
