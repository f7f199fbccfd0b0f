#include "common/preload.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool is_program(const char *path, struct stat *status)
{
	return !access(path, X_OK) && !stat(path, status) && S_ISREG(status->st_mode);
}

static bool find_program(const char *program, const char *directories, char *path, struct stat *status)
{
	if (strchr(program, '/'))
		directories = "";
	for (const char *end; directories; directories = *end ? end + 1 : NULL) {
		end = strchrnul(directories, ':');
		int length = (int)(end - directories);
		if (snprintf(path, PATH_MAX, "%.*s%s%s", length, directories, length ? "/" : "", program) < PATH_MAX &&
		    is_program(path, status))
			return true;
	}
	return false;
}

/* The loader trusts no variable in a program that has more rights than its caller. */
static bool gains_rights(const char *path, const struct stat *status)
{
	struct statvfs mount;
	if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 || (!statvfs(path, &mount) && mount.f_flag & ST_NOSUID))
		return false;
	return (status->st_mode & S_ISUID && status->st_uid != getuid()) ||
	       (status->st_mode & S_ISGID && status->st_mode & S_IXGRP && status->st_gid != getgid()) ||
	       (getuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}

static bool lacks_interpreter(int fd)
{
	ElfW(Ehdr) header;
	ElfW(Phdr) segment;
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_phentsize != sizeof(segment))
		return false;
	for (size_t i = 0; i < header.e_phnum; i++)
		if (pread(fd, &segment, sizeof(segment), (off_t)(header.e_phoff + i * sizeof(segment))) !=
		            sizeof(segment) ||
		    segment.p_type == PT_INTERP)
			return false;
	return true;
}

static bool is_static(const char *path)
{
	/* The loader has no interpreter either, and can be run as a program. */
	int fd = strncmp(basename(path), "ld-", 3) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return false;
	bool result = lacks_interpreter(fd);
	close(fd);
	return result;
}

char *preload_obstacle(const char *program, const char *search_path)
{
	char path[PATH_MAX], *line;
	struct stat status;
	if (!find_program(program, search_path, path, &status))
		return NULL;
	const char *text = is_static(path) ? "is statically linked, so it runs unrecorded. Link it dynamically"
	                   : gains_rights(path, &status)
	                           ? "is setuid, setgid or has capabilities, so it runs unrecorded. Run a plain copy"
	                           : NULL;
	return text && asprintf(&line, "%s %s to record it", basename(path), text) >= 0 ? line : NULL;
}

char *preload_asan_options(const char *given)
{
	char *options;
	if (given && strstr(given, ASAN_ANY_ORDER))
		return strdup(given);
	return asprintf(&options, ASAN_ANY_ORDER "%s%s", given ? ":" : "", given ? given : "") < 0 ? NULL : options;
}
