#include "merge/symbols_files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <unistd.h>

#define DEBUG_ROOT "/usr/lib/debug"

struct elf_file elf_file_open(const char *path)
{
	/* Without O_NONBLOCK, a FIFO at that path would hang the merge. */
	struct elf_file file = {.fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1};

	if (file.fd < 0)
		return file;
	elf_version(EV_CURRENT);
	file.elf = elf_begin(file.fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	if (elf_kind(file.elf) != ELF_K_ELF) {
		elf_end(file.elf);
		close(file.fd);
		file.elf = NULL;
	}
	return file;
}

void elf_file_close(struct elf_file *file)
{
	if (!file->elf)
		return;
	elf_end(file->elf);
	close(file->fd);
	file->elf = NULL;
}

char *elf_file_build_id(Elf *elf)
{
	const void *bytes;
	ssize_t count = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;

	if (count <= 0)
		return NULL;

	GString *hex = g_string_new(NULL);

	for (ssize_t i = 0; i < count; i++)
		g_string_append_printf(hex, "%02x", ((const unsigned char *)bytes)[i]);
	return g_string_free(hex, FALSE);
}

const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;

	return elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name) : NULL;
}

bool elf_file_has_dwarf(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		const char *name = elf_file_section_name(elf, &header);

		if (name && header.sh_type != SHT_NOBITS && g_str_has_suffix(name, "debug_info"))
			return true;
	}
	return false;
}

static GElf_Word checksum(Elf *elf)
{
	GElf_Word table[256], crc = ~0u;
	size_t size = 0;
	const unsigned char *bytes = (const unsigned char *)elf_rawfile(elf, &size);

	for (GElf_Word i = 0; i < 256; i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	for (size_t i = 0; i < size; i++)
		crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
	return ~crc;
}

/* The debug file of another build would give wrong names. The checksum decides where there is no build id. */
static struct elf_file open_matching(const char *path, const char *build_id, GElf_Word crc)
{
	struct elf_file file = elf_file_open(path);
	g_autofree char *found = elf_file_build_id(file.elf);

	if (file.elf && (build_id ? g_strcmp0(found, build_id) != 0 : checksum(file.elf) != crc))
		elf_file_close(&file);
	return file;
}

static struct elf_file open_by_link(Elf *elf, const char *original_path, const char *build_id)
{
	static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_ROOT, ""}};
	g_autofree char *directory = g_path_get_dirname(original_path);
	struct elf_file file = {0};
	GElf_Word crc;
	const char *link = dwelf_elf_gnu_debuglink(elf, &crc);

	for (size_t i = 0; link && !file.elf && i < G_N_ELEMENTS(places); i++) {
		g_autofree char *path = g_strconcat(places[i][0], directory, places[i][1], "/", link, NULL);

		/* The link may have the name of the stripped file itself. */
		if (strcmp(path, original_path) != 0)
			file = open_matching(path, build_id, crc);
	}
	return file;
}

struct elf_file elf_file_open_debug(Elf *elf, const char *original_path)
{
	g_autofree char *build_id = elf_file_build_id(elf);
	struct elf_file file = {0};

	if (build_id) {
		g_autofree char *path = g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id, build_id + 2);

		file = open_matching(path, build_id, 0);
	}
	return file.elf ? file : open_by_link(elf, original_path, build_id);
}
