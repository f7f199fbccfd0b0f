/* File I/O in the situations where a wrapper could go wrong. */
#include "clock.h"
#include "scenario.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

static int create(const char *name)
{
	int fd = open(name, O_RDWR | O_CREAT | O_APPEND, 0600);
	REQUIRE(fd >= 0);
	return fd;
}

static void put(int fd)
{
	REQUIRE(write(fd, "x", 1) == 1);
}

static void put_file(const char *name)
{
	int fd = create(name);
	put(fd);
	REQUIRE(!close(fd));
}

static void get_and_close(int fd)
{
	char byte;
	REQUIRE(read(fd, &byte, 1) == 1 && !close(fd));
}

static void pass_through(const int ends[2])
{
	put(ends[1]);
	get_and_close(ends[0]);
	REQUIRE(!close(ends[1]));
}

/* They take turns with a file at one descriptor. */
static void not_files(void)
{
	int ends[2];
	char text[16];
	put_file("file");
	REQUIRE(!pipe(ends));
	pass_through(ends);
	REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	pass_through(ends);
	REQUIRE(!mkfifo("fifo", 0600));
	pass_through((int[]){open("fifo", O_RDWR), open("fifo", O_RDWR)});
	get_and_close(open("/dev/zero", O_RDONLY));
	get_and_close(open("/sys/devices/system/cpu/online", O_RDONLY));
	int directory = open("/proc", O_RDONLY), memory = memfd_create("memory", 0);
	get_and_close(openat(directory, "self/status", O_RDONLY));
	put(memory);
	FILE *stream = fmemopen(text, sizeof(text), "w");
	REQUIRE(stream && fputs("text", stream) >= 0 && !fclose(stream));
	closefrom(directory);
	put(create("file"));
	closefrom(directory);
	REQUIRE(!pipe(ends));
	pass_through(ends);
	stream = popen("echo text", "r"); // NOLINT(cert-env33-c)
	REQUIRE(stream && fgets(text, sizeof(text), stream) && !pclose(stream));
	put((int)syscall(SYS_openat, AT_FDCWD, "file", O_WRONLY));
}

#define KEEPS_ERRNO(condition) (errno = EDOM, REQUIRE((condition) && errno == EDOM))
#define FAILS_WITH(error, call) (errno = 0, REQUIRE((call) == -1 && errno == (error)))

static void errors(void)
{
	void *volatile nowhere = (void *)8;
	REQUIRE(!dlopen("absent.so", RTLD_NOW));
	int fd;
	KEEPS_ERRNO((fd = open("file", O_RDWR | O_CREAT, 0640)) >= 0);
	KEEPS_ERRNO(write(fd, "x", 1) == 1 && pread(fd, &(char){0}, 1, 0) == 1);
	FAILS_WITH(EFAULT, write(fd, nowhere, 1));
	FAILS_WITH(EFAULT, writev(fd, nowhere, 1));
	FAILS_WITH(EFAULT, open(nowhere, O_RDONLY));
	FAILS_WITH(EEXIST, open("file", O_CREAT | O_EXCL, 0));
	FAILS_WITH(EBADF, dup2(fd, -1));
	struct stat status;
	REQUIRE(!fstat(fd, &status) && (status.st_mode & 0777) == 0640);
	KEEPS_ERRNO(!close(fd));
	FAILS_WITH(EBADF, close(fd));
	FAILS_WITH(EBADF, write(-1, "x", 1));
	const char *reason = dlerror();
	errno = EPIPE;
	REQUIRE(reason && printf("%m: %.9s\n", reason) > 0);
}

static int shared_fd;

static void put_shared(int signal)
{
	(void)signal;
	put(shared_fd);
}

static sigjmp_buf way_out;

static void jump_out(int signal)
{
	put_shared(signal);
	siglongjmp(way_out, 1);
}

/* The handler's write is inside the other, so it is not counted. */
static void write_too_much(void)
{
	REQUIRE(pwrite(open("limited", O_WRONLY | O_CREAT, 0600), "x", 1, 1L << 40) > 0);
}

static __attribute__((noinline)) void put_from_deep(int depth)
{
	volatile char ballast[1024];
	ballast[0] = 0;
	if (depth)
		put_from_deep(depth - 1);
	else
		put_file("after");
	ballast[0]++;
}

static void signals(void)
{
	char stack[1 << 16];
	shared_fd = create("handler");
	REQUIRE(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL));
	REQUIRE(!sigaction(SIGUSR1, &(struct sigaction){.sa_handler = put_shared, .sa_flags = SA_ONSTACK}, NULL));
	REQUIRE(!raise(SIGUSR1) && !raise(SIGUSR1));
	REQUIRE(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){1L << 30, 1L << 30}));
	REQUIRE(!sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = jump_out}, NULL));
	if (!sigsetjmp(way_out, 1))
		write_too_much();
	put_from_deep(8);
	REQUIRE(!sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL));
}

static void clean_up(void *unused)
{
	(void)unused;
	put_from_deep(8);
}

static void *write_cancelled(void *unused)
{
	pthread_cleanup_push(clean_up, NULL);
	put(shared_fd);
	pthread_cancel(pthread_self());
	put(shared_fd);
	pthread_cleanup_pop(0);
	return unused;
}

static void cancel(void)
{
	shared_fd = create("cancelled");
	for (int i = 0; i < 3; i++) {
		pthread_t thread;
		void *result = NULL;
		REQUIRE(!pthread_create(&thread, NULL, write_cancelled, NULL) && !pthread_join(thread, &result));
		REQUIRE(result == PTHREAD_CANCELED);
	}
}

static void *reopen(void *unused)
{
	for (int i = 0; i < 500; i++)
		put_file("shared");
	return unused;
}

static void threads(void)
{
	pthread_t all[4];
	for (int i = 0; i < LENGTH(all); i++)
		REQUIRE(!pthread_create(&all[i], NULL, reopen, NULL));
	for (int i = 0; i < LENGTH(all); i++)
		REQUIRE(!pthread_join(all[i], NULL));
}

static void await(pid_t child)
{
	int status;
	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static __attribute__((noinline)) pid_t redirect_in_vfork(int fd)
{
	// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork)
	pid_t child = vfork();
	if (child)
		return child;
	put(fd);
	put(dup2(create("child"), fd));
	closefrom(3);
	_exit(0);
	// NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork)
}

static void children(void)
{
	int fd = create("parent");
	await(redirect_in_vfork(fd));
	put(fd);
	pid_t child = fork();
	if (!child) {
		put(fd);
		_exit(0);
	}
	await(child);
	REQUIRE(!close(fd));
}

/* Parent and child write before they are worth recording, and after. */
static void late(void)
{
	int fd = create("early");
	for (int generation = 0; generation < 2; generation++) {
		put(fd);
		burn(1.3);
		put(fd);
		pid_t child = generation ? -1 : fork();
		if (child > 0) {
			await(child);
			return;
		}
	}
}

static void killed(void)
{
	FILE *stream = fopen("unfinished", "w");
	for (int i = 0; stream && i < 1000; i++)
		fputs("ab", stream);
	raise(SIGKILL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"not_files", not_files}, {"errors", errors},     {"signals", signals}, {"cancel", cancel},
	        {"threads", threads},     {"children", children}, {"late", late},       {"killed", killed}};

	(void)argc;
	scenario_find(argv, scenarios, LENGTH(scenarios))->run();
	return 0;
}
