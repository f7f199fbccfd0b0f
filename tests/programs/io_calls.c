/* Calls each file function that strail knows, in each of its spellings. Every transfer moves ten bytes, or one. */
#include "scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/uio.h>
#include <unistd.h>

#define TEN "123456789\n"

/* By its symbol, past the macros, inline functions and renamings of the headers. */
#define CALL(type, symbol, first, ...)                                                                                 \
	((type(*)(uintptr_t, ...))dlsym(RTLD_DEFAULT, #symbol))((uintptr_t)(first), ##__VA_ARGS__)

static char data[16] = TEN;

static void closes(int fd)
{
	REQUIRE(fd >= 0 && close(fd) == 0);
}

static void opens(void)
{
	closes(CALL(int, creat, "opened", 0600));
	closes(CALL(int, creat64, "opened", 0600));
	closes(CALL(int, open, "opened", O_RDONLY));
	closes(CALL(int, open64, "./opened", O_RDONLY));
	closes(CALL(int, __open_2, "opened", O_RDONLY));
	closes(CALL(int, __open64_2, "opened", O_RDONLY));
	closes(CALL(int, openat, AT_FDCWD, "opened", O_RDWR | O_APPEND));
	closes(CALL(int, openat64, AT_FDCWD, "opened", O_RDWR | O_APPEND));
	closes(CALL(int, __openat_2, AT_FDCWD, "opened", O_RDONLY));
	closes(CALL(int, __openat64_2, AT_FDCWD, "opened", O_RDONLY));
	REQUIRE(open("absent", O_RDONLY) < 0);
}

static int print_list(const char *symbol, uintptr_t to, int level, const char *format, ...)
{
	int (*print)(uintptr_t, ...) = dlsym(RTLD_DEFAULT, symbol);
	va_list list;
	va_start(list, format);
	int result = level < 0 ? print(to, format, list) : print(to, level, format, list);
	va_end(list);
	return result;
}

static void descriptor_writes(int fd, const struct iovec *halves)
{
	REQUIRE(write(fd, data, 10) == 10); /* the write */
	REQUIRE(writev(fd, halves, 2) == 10);
	REQUIRE(pwrite(fd, data, 10, 0) == 10 && pwrite64(fd, data, 10, 0) == 10);
	REQUIRE(pwritev(fd, halves, 2, 0) == 10 && pwritev64(fd, halves, 2, 0) == 10);
	REQUIRE(pwritev2(fd, halves, 2, 0, 0) == 10 && pwritev64v2(fd, halves, 2, 0, 0) == 10);
	REQUIRE(dprintf(fd, "%.1f%7d", 1.5, 7) == 10 && CALL(int, __dprintf_chk, fd, 1, "%s", TEN) == 10);
	REQUIRE(print_list("vdprintf", fd, -1, "%s", TEN) == 10 &&
	        print_list("__vdprintf_chk", fd, 1, "%s", TEN) == 10);
	REQUIRE(!fsync(fd) && !fdatasync(fd) && !sync_file_range(fd, 0, 0, 0));
}

static void descriptor_reads(int fd, const struct iovec *halves)
{
	REQUIRE(lseek(fd, 30, SEEK_SET) == 30);
	REQUIRE(readv(fd, halves, 2) == 10 && CALL(ssize_t, __read_chk, fd, data, 10L, 16L) == 10);
	REQUIRE(read(fd, data, 16) == 10);
	REQUIRE(read(fd, data, 16) == 0);
	REQUIRE(pread(fd, data, 10, 0) == 10 && pread64(fd, data, 10, 0) == 10);
	REQUIRE(CALL(ssize_t, __pread_chk, fd, data, 10L, 0L, 16L) == 10);
	REQUIRE(CALL(ssize_t, __pread64_chk, fd, data, 10L, 0L, 16L) == 10);
	REQUIRE(preadv(fd, halves, 2, 0) == 10 && preadv64(fd, halves, 2, 0) == 10);
	REQUIRE(preadv2(fd, halves, 2, 0, 0) == 10 && preadv64v2(fd, halves, 2, 0, 0) == 10);
}

static void duplicates(void)
{
	int fd = open("copied", O_WRONLY | O_CREAT, 0600), other = open("replaced", O_WRONLY | O_CREAT, 0600);
	int copies[] = {dup(fd), dup2(fd, other), dup3(fd, 50, O_CLOEXEC), fcntl(fd, F_DUPFD, 60)};
	REQUIRE(dup2(fd, fd) == fd);
	closes(fd);
	for (int i = 0; i < LENGTH(copies); i++) {
		REQUIRE(write(copies[i], data, 10) == 10);
		closes(copies[i]);
	}
}

static void posix(void)
{
	const struct iovec halves[] = {{data, 5}, {data + 5, 5}};
	opens();
	int fd = open("data", O_RDWR | O_CREAT, 0600);
	descriptor_writes(fd, halves);
	descriptor_reads(fd, halves);
	closes(fd);
	duplicates();
}

static void stream_writes(FILE *out)
{
	REQUIRE(CALL(size_t, fwrite, TEN, 5L, 2L, out) == 2 && CALL(size_t, fwrite_unlocked, TEN, 1L, 10L, out) == 10);
	REQUIRE(fputs(TEN, out) >= 0 && fputs_unlocked(TEN, out) >= 0);
	REQUIRE(fprintf(out, "%9.1f\n", 2.5) == 10 && CALL(int, __fprintf_chk, out, 1, "%9d\n", 42) == 10);
	REQUIRE(print_list("vfprintf", (uintptr_t)out, -1, "%s", TEN) == 10);
	REQUIRE(print_list("__vfprintf_chk", (uintptr_t)out, 1, "%s", TEN) == 10);
	REQUIRE(fputc('a', out) == 'a' && CALL(int, putc, 'b', out) == 'b');
	REQUIRE(CALL(int, fputc_unlocked, 'c', out) == 'c' && CALL(int, putc_unlocked, 'd', out) == 'd');
	REQUIRE(!fflush(out) && !fflush_unlocked(out));
}

static void stream_reads(FILE *in)
{
	char *line = NULL;
	size_t room = 0;
	double real;
	int whole;
	REQUIRE(fread(data, 5, 2, in) == 2 && CALL(size_t, fread_unlocked, data, 1L, 10L, in) == 10);
	REQUIRE(CALL(size_t, __fread_chk, data, 16L, 1L, 10L, in) == 10);
	REQUIRE(CALL(size_t, __fread_unlocked_chk, data, 16L, 1L, 10L, in) == 10);
	REQUIRE(fscanf(in, "%lf%*c", &real) == 1 && real == 2.5); // NOLINT(cert-err34-c)
	REQUIRE(CALL(int, fscanf, in, "%d%*c", &whole) == 1 && whole == 42);
	rewind(in);
	REQUIRE(fgets(data, 16, in) && fgets_unlocked(data, 16, in));
	REQUIRE(CALL(char *, __fgets_chk, data, 16L, 16, in) && CALL(char *, __fgets_unlocked_chk, data, 16L, 16, in));
	REQUIRE(CALL(ssize_t, getline, &line, &room, in) == 10 && getdelim(&line, &room, '\n', in) == 10);
	REQUIRE(CALL(ssize_t, __getdelim, &line, &room, '\n', in) == 10 && fgets(data, 16, in));
	REQUIRE(fgetc(in) == 'a' && CALL(int, getc, in) == 'b');
	REQUIRE(CALL(int, fgetc_unlocked, in) == 'c' && CALL(int, getc_unlocked, in) == 'd');
	REQUIRE(fgetc(in) == EOF && !fgets(data, 16, in) && !fread(data, 1, 1, in));
	free(line);
}

static void standard_streams(void)
{
	REQUIRE(freopen("standard", "w", stdout) == stdout);
	REQUIRE(CALL(int, putchar, 'x') == 'x' && puts("123456789") >= 0);
	REQUIRE(printf("%10d", 1) == 10 && CALL(int, __printf_chk, 1, "%10d", 2) == 10 && !fflush(stdout));
	REQUIRE(freopen64("standard", "r", stdin) == stdin);
	REQUIRE(CALL(int, getchar, 0) == 'x' && scanf("%10c", data) == 1);
}

static void stdio(void)
{
	FILE *stream = fopen("text", "w");
	REQUIRE(stream != NULL);
	stream_writes(stream);
	REQUIRE(!fclose(stream));
	stream = fopen64("text", "re");
	REQUIRE(stream != NULL);
	stream_reads(stream);
	REQUIRE(!fclose(stream));
	standard_streams();
}

static void temporary(void)
{
	char name[] = "temporary-XXXXXX";
	int fd = mkstemp(name);
	REQUIRE(!unlink(name) && write(fd, data, 10) == 10);
	closes(fd);
	FILE *stream = tmpfile();
	REQUIRE(stream && fputs(TEN, stream) >= 0 && !fclose(stream));
}

/* COUNT times three small calls. */
static void tiny(void)
{
	FILE *numbers = fopen("numbers", "w"), *letters = fopen("letters", "w");
	REQUIRE(numbers && letters);
	for (long left = number_argument(0); left; left--) {
		fprintf(numbers, "%7ld", left);
		fputc('\n', numbers);
		fputs("ab", letters);
	}
	REQUIRE(!fclose(numbers) && !fclose(letters));
}

/* COUNT files, each of one byte. Prints the peak of its memory. */
static void many(void)
{
	char name[32], status[4096] = "";
	for (long left = number_argument(0); left; left--) {
		snprintf(name, sizeof(name), "many-%ld", left);
		int fd = creat(name, 0600);
		REQUIRE(write(fd, data, 1) == 1 && !close(fd) && !unlink(name));
	}
	REQUIRE(read(open("/proc/self/status", O_RDONLY), status, sizeof(status) - 1) > 0);
	printf("%ld\n", strtol(strstr(status, "VmHWM:") + strlen("VmHWM:"), NULL, 10));
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"posix", posix}, {"stdio", stdio}, {"temporary", temporary}, {"tiny", tiny}, {"many", many}};

	(void)argc;
	scenario_find(argv, scenarios, LENGTH(scenarios))->run();
	return 0;
}
