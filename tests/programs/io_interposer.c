/* Another tool's preloaded library. It writes as it is loaded, and tells at the end how many calls it saw. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static int calls;

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
	__typeof__(&pwrite) next = dlsym(RTLD_NEXT, "pwrite");
	calls++;
	return next(fd, buf, n, offset);
}

static void note(const char *text, int number)
{
	int fd = open("interposer.log", O_WRONLY | O_CREAT | O_APPEND, 0600);
	dprintf(fd, "%s %d\n", text, number);
	close(fd);
}

__attribute__((constructor)) static void load(void)
{
	note("loaded", 0);
}

__attribute__((destructor)) static void unload(void)
{
	note("saw", calls);
}
