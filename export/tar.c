#include "export/tar.h"

#include "common/error.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define COPY_BYTES (64 << 10)

struct tar {
	struct archive *archive;
	GError *error;
};

static void check(struct tar *tar, gboolean ok)
{
	int number = archive_errno(tar->archive);
	if (!ok && !tar->error)
		fail(&tar->error, "cannot write the exported file: %s",
		     number > 0 ? g_strerror(number) : archive_error_string(tar->archive));
}

struct tar *tar_open(FILE *out, enum tar_kind kind)
{
	struct tar *tar = g_new(struct tar, 1);
	*tar = (struct tar){archive_write_new(), NULL};
	if (kind == TAR_ZSTD) {
		archive_write_set_format_gnutar(tar->archive);
		check(tar, archive_write_add_filter_zstd(tar->archive) == ARCHIVE_OK);
	} else {
		archive_write_set_format_ustar(tar->archive);
	}
	/* Padding would be rubbish after the compressed stream. */
	archive_write_set_bytes_in_last_block(tar->archive, 1);
	check(tar, archive_write_open_FILE(tar->archive, out) == ARCHIVE_OK);
	return tar;
}

static void begin_member(struct tar *tar, const char *name, uint64_t bytes, struct timespec changed)
{
	if (tar->error)
		return;
	struct archive_entry *entry = archive_entry_new();
	archive_entry_set_pathname(entry, name);
	archive_entry_set_size(entry, (la_int64_t)bytes);
	archive_entry_set_mode(entry, AE_IFREG | 0644);
	archive_entry_set_mtime(entry, changed.tv_sec, changed.tv_nsec);
	check(tar, archive_write_header(tar->archive, entry) >= ARCHIVE_WARN);
	archive_entry_free(entry);
}

void tar_begin(struct tar *tar, const char *name, uint64_t bytes)
{
	begin_member(tar, name, bytes, (struct timespec){.tv_sec = time(NULL)});
}

void tar_write(struct tar *tar, const void *data, size_t bytes)
{
	if (!tar->error && bytes)
		check(tar, archive_write_data(tar->archive, data, bytes) == (la_ssize_t)bytes);
}

void tar_add_text(struct tar *tar, const char *name, const char *text)
{
	tar_begin(tar, name, strlen(text));
	tar_write(tar, text, strlen(text));
}

static void copy_bytes(struct tar *tar, int fd, off_t left, const char *path)
{
	char buffer[COPY_BYTES];
	while (left > 0 && !tar->error) {
		ssize_t bytes = read(fd, buffer, MIN(left, COPY_BYTES));
		if (bytes > 0)
			tar_write(tar, buffer, bytes);
		else
			fail(&tar->error, "cannot read %s: %s", path, bytes ? g_strerror(errno) : "it has shrunk");
		left -= bytes;
	}
}

void tar_add_file(struct tar *tar, const char *name, const char *path)
{
	if (tar->error)
		return;
	struct stat status = {0};
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0 ? errno != ELOOP : fstat(fd, &status))
		fail_errno(&tar->error, "cannot read %s", path);
	else if (!S_ISREG(status.st_mode))
		fail(&tar->error, "%s is a link or no regular file, and is not packed. Put a copy in its place", path);
	begin_member(tar, name, status.st_size, status.st_mtim);
	copy_bytes(tar, fd, status.st_size, path);
	if (fd >= 0)
		close(fd);
}

gboolean tar_close(struct tar *tar, GError **error)
{
	if (tar->error)
		archive_write_fail(tar->archive);
	else
		check(tar, archive_write_close(tar->archive) == ARCHIVE_OK);
	archive_write_free(tar->archive);
	gboolean ok = !tar->error;
	if (!ok)
		g_propagate_error(error, tar->error);
	g_free(tar);
	return ok;
}
