/* ELF files on disk, and the separate debug files that belong to them. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

struct elf_file {
	Elf *elf; /* NULL if it is not open */
	int fd;
};

/* `path` may be NULL, unreadable or no ELF file: the result is not open then. */
struct elf_file elf_file_open(const char *path);
void elf_file_close(struct elf_file *file);

/* Returns the GNU build id in lower-case hex, to be freed with g_free(), or NULL. */
char *elf_file_build_id(Elf *elf);

/* NULL if the section has no name. */
const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header);

bool elf_file_has_dwarf(Elf *elf);

/* Looks on the local file system only, by build id and then by debug link. */
struct elf_file elf_file_open_debug(Elf *elf, const char *original_path);
