/* Built by `strail cc`: functions that are called a known number of times. */
#include "clock.h"
#include "scenario.h"

#include <complex.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <strail.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FUNCTION static __attribute__((noinline))
/* Keeps the compiler from removing or merging calls. */
#define EFFECT() __asm__ volatile("" ::: "memory")

FUNCTION void leaf(void)
{
	EFFECT();
}

static inline __attribute__((always_inline)) void inlined(void)
{
	leaf();
}

FUNCTION void branch(void)
{
	for (int i = 0; i < 7; i++)
		inlined();
}

/* Not burn(), whose samples would be those of an inlined function. */
FUNCTION void busy(void)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 100; clock() <= end;)
		for (int i = 0; i < 200000; i++)
			EFFECT();
	branch();
}

FUNCTION void nested(void)
{
	for (int i = 0; i < 20; i++)
		busy();
	branch();
}

FUNCTION void tiny(void)
{
	EFFECT();
}

FUNCTION void call_tiny(void)
{
	for (long i = number_argument(0); i > 0; i--)
		tiny();
	branch();
}

static void *run_thread(void *unused)
{
	call_tiny();
	return unused;
}

FUNCTION void threads(void)
{
	pthread_t ids[4];
	for (int i = 0; i < LENGTH(ids); i++)
		REQUIRE(!pthread_create(&ids[i], NULL, run_thread, NULL));
	for (int i = 0; i < LENGTH(ids); i++)
		pthread_join(ids[i], NULL);
}

/* Acts as a kernel that lets no process change its code: the runtime's writes of one byte fail. */
FUNCTION void sealed(void)
{
	struct sock_filter rules[] = {
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pwrite64, 0, 3),
	        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
	        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 1, 0, 1),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EIO),
	        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	REQUIRE(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	REQUIRE(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(rules), rules}));
	call_tiny();
}

FUNCTION long fibonacci(long n)
{
	EFFECT();
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

FUNCTION void wide(void)
{
	printf("%ld\n", fibonacci(number_argument(0)));
	burn(0.05);
}

FUNCTION void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		burn(0.02);
	EFFECT();
}

FUNCTION void deep(void)
{
	descend(number_argument(0));
	branch();
}

static jmp_buf landing;

FUNCTION void jump_from(int depth)
{
	if (depth > 1)
		jump_from(depth - 1);
	else if (depth == 1)
		longjmp(landing, 1);
	EFFECT();
}

FUNCTION void jumps(void)
{
	for (volatile int i = 0; i < 10; i++) {
		if (!setjmp(landing))
			jump_from(3);
		burn(0.01);
		leaf();
	}
}

typedef double pair __attribute__((vector_size(16)));

FUNCTION double weigh(long a, long b, long c, long d, long e, long f, long g, double p, double q, double r, double s,
                      double t, double u, double v, pair w)
{
	EFFECT();
	return (double)(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g) + p + 2 * q + 3 * r + 4 * s + 5 * t + 6 * u +
	       7 * v + 8 * w[0] + 9 * w[1];
}

FUNCTION long double complex turn(long double complex z)
{
	EFFECT();
	return -cimagl(z) + creall(z) * I;
}

#ifdef __x86_64__
typedef double quad __attribute__((vector_size(32)));

FUNCTION __attribute__((target("avx"))) quad add_quads(quad a, quad b)
{
	EFFECT();
	return a + b;
}

FUNCTION __attribute__((target("avx"))) void check_quads(double x)
{
	quad sum = add_quads((quad){x, 1, 2, x}, (quad){1, x, x, 2});
	REQUIRE(sum[0] == x + 1 && sum[1] == x + 1 && sum[2] == x + 2 && sum[3] == x + 2);
}
#endif

/* Enough calls to fill trace buffers, and so to reach the C library from inside the hooks. */
FUNCTION void registers(void)
{
	for (long i = 0; i < 10000; i++) {
		double x = (double)i;
		errno = EDOM;
		REQUIRE(weigh(i, i + 1, i + 2, i + 3, i + 4, i + 5, i + 6, x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6,
		              (pair){x + 7, x + 8}) == 73 * x + 352);
		REQUIRE(turn(x + I) == x * I - 1);
		REQUIRE(errno == EDOM);
#ifdef __x86_64__
		if (__builtin_cpu_supports("avx"))
			check_quads(x);
#endif
	}
}

FUNCTION void start_timer(const char *name)
{
	strail_region_begin(name);
}

FUNCTION void stop_timer(const char *name)
{
	strail_region_end(name);
}

FUNCTION void regions(void)
{
	for (int i = 0; i < 6; i++) {
		char name[16];
		snprintf(name, sizeof(name), "step %d", i % 2);
		strail_region_begin(name);
		start_timer("solve");
		busy();
		stop_timer("solve");
		strail_region_end(name);
	}
	strail_region_begin("first");
	strail_region_begin("overlapping");
	strail_region_end("first");
	burn(0.05);
	strail_region_end("overlapping");
}

FUNCTION void mismatch(void)
{
	strail_region_end("never begun");
	strail_region_end("never begun");
	strail_region_begin("never ended");
}

FUNCTION void begin_pause(void)
{
	strail_pause();
}

FUNCTION void end_pause(void)
{
	strail_resume();
}

FUNCTION void pauses(void)
{
	branch();
	strail_region_begin("around");
	begin_pause();
	for (int i = 0; i < 10; i++)
		busy();
	end_pause();
	branch();
	strail_region_end("around");
}

FUNCTION void forks(void)
{
	strail_region_begin("shared");
	strail_region_end("shared");
	pid_t child = fork();
	strail_region_begin("shared");
	branch();
	strail_region_end("shared");
	int status = 0;
	REQUIRE(!child || (waitpid(child, &status, 0) == child && !status));
}

/* Comes before any instrumented function, and so before the filter is applied. */
__attribute__((constructor, no_instrument_function)) static void keep_child_signals(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

FUNCTION void childless(void)
{
	sigset_t pending;
	branch();
	REQUIRE(!sigpending(&pending) && !sigismember(&pending, SIGCHLD));
	REQUIRE(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
}

FUNCTION int compare(const void *left, const void *right)
{
	return *(const char *)left - *(const char *)right;
}

/* Two paths that differ only above frames of libc. */
FUNCTION void callbacks(void)
{
	char two[2] = {0};
	for (int i = 0; i < 100; i++) {
		qsort(two, 2, 1, compare);
		qsort(two, 2, 1, compare);
	}
}

FUNCTION void die(void)
{
	branch();
	raise(SIGKILL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
	        {"nested", nested},     {"tiny", call_tiny}, {"threads", threads},     {"wide", wide},
	        {"deep", deep},         {"jumps", jumps},    {"registers", registers}, {"regions", regions},
	        {"mismatch", mismatch}, {"pauses", pauses},  {"forks", forks},         {"childless", childless},
	        {"die", die},           {"sealed", sealed},  {"callbacks", callbacks}};
	(void)argc;
	scenario_find(argv, scenarios, LENGTH(scenarios))->run();
	return 0;
}
