/* Plain threads, fork and exec. */
#include "scenario.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <strail.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define AT_ONCE 4

/* A named region also starts the recording. */
static void mark(const char *name)
{
	strail_region_begin(name);
	strail_region_end(name);
}

static void *visit(void *exits)
{
	strail_region_begin("visit");
	if (exits)
		pthread_exit(exits);
	strail_region_end("visit");
	return NULL;
}

static void run_threads(long count)
{
	for (long done = 0; done < count; done += AT_ONCE) {
		pthread_t threads[AT_ONCE];
		for (int i = 0; i < AT_ONCE; i++)
			REQUIRE(!pthread_create(&threads[i], NULL, visit, i % 2 ? threads : NULL));
		for (int i = 0; i < AT_ONCE; i++) {
			void *result;
			REQUIRE(!pthread_join(threads[i], &result) && result == (i % 2 ? threads : NULL));
		}
	}
}

static long count_lines(const char *path)
{
	FILE *file = fopen(path, "r");
	REQUIRE(file != NULL);
	long lines = 0;
	for (int character; (character = getc(file)) != EOF;)
		lines += character == '\n';
	fclose(file);
	return lines;
}

static long count_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	REQUIRE(directory != NULL);
	long entries = 0;
	while (readdir(directory))
		entries++;
	closedir(directory);
	return entries;
}

/* Prints what the threads have left behind. */
static void many(void)
{
	mark("start");
	long descriptors = count_descriptors(), mappings = count_lines("/proc/self/maps");
	run_threads(number_argument(0));
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	printf("{\"descriptors\": %ld, \"mappings\": %ld, \"resident_kib\": %ld}\n", count_descriptors() - descriptors,
	       count_lines("/proc/self/maps") - mappings, usage.ru_maxrss);
}

static void *die(void *unused)
{
	strail_region_begin("die");
	raise(SIGKILL);
	return unused;
}

static void killed(void)
{
	mark("start");
	pthread_t thread;
	REQUIRE(!pthread_create(&thread, NULL, die, NULL));
	pthread_join(thread, NULL);
}

static void wait_for(pid_t child, int expected)
{
	int status;
	REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == expected);
}

/* Both go on with threads of their own. */
static void forks(void)
{
	mark("before");
	run_threads(AT_ONCE);
	pid_t child = fork();
	mark(child ? "parent" : "child");
	run_threads(AT_ONCE);
	if (child)
		wait_for(child, 0);
}

/* Becomes a shell that prints its argument and $WORD, by the function that is named. */
static void becomes(void)
{
	char *script = "echo $0 $WORD", *name = arguments[0];
	char *argv[] = {"sh", "-c", script, name, NULL}, *envp[] = {"WORD=given", NULL};
	mark("start");
	setenv("WORD", "inherited", 1);
	if (!strcmp(name, "execl"))
		execl("/bin/sh", "sh", "-c", script, name, NULL);
	else if (!strcmp(name, "execlp"))
		execlp("sh", "sh", "-c", script, name, NULL);
	else if (!strcmp(name, "execle"))
		execle("/bin/sh", "sh", "-c", script, name, NULL, envp);
	else if (!strcmp(name, "execv"))
		execv("/bin/sh", argv);
	else if (!strcmp(name, "execvp"))
		execvp("sh", argv);
	else if (!strcmp(name, "execve"))
		execve("/bin/sh", argv, envp);
	else if (!strcmp(name, "execvpe"))
		execvpe("sh", argv, envp);
	else if (!strcmp(name, "fexecve"))
		fexecve(open("/bin/sh", O_RDONLY), argv, envp);
	exit(EXIT_FAILURE);
}

/* Neither an exec that fails nor that of a child, which shares its memory, is this process's end. */
static void stays(void)
{
	mark("start");
	REQUIRE(execl("/nonexistent", "nonexistent", NULL) == -1 && errno == ENOENT);
	pid_t child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
	if (!child) {
		execl("/bin/sh", "sh", "-c", "exit 3", NULL);
		_exit(1);
	}
	wait_for(child, 3);
	mark("later");
	raise(SIGKILL);
}

int main(int argc, char **argv)
{
	(void)argc;
	static const struct scenario scenarios[] = {
	        {"many", many}, {"killed", killed}, {"forks", forks}, {"becomes", becomes}, {"stays", stays}};
	scenario_find(argv, scenarios, LENGTH(scenarios))->run();
	return 0;
}
