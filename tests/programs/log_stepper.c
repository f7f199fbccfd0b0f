/*
 * `log_stepper COMMAND...` single-steps a recorded program that stops itself before each round of its work, and reads
 * its main thread's map as collecting would after a kill at that instruction. It does so in the third round, and in
 * those that may fill the first buffer. With `--kill` first, it instead kills the program, which stops itself only
 * once, just as that has changed its last record in place, if it catches that.
 */
#include "common/log_sums.h"
#include "merge/staged_sums.h"
#include "scenario.h"

#include <glob.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROUND_MAX_WORDS 40
#define PATIENCE_US 500000
#define STEPS_AFTER_STOP 100

static pid_t child;
static GMappedFile *map;
static const struct thread_header *header;
static long steps, checked_steps;

static void open_map(void)
{
	glob_t found;
	g_autofree char *pattern = g_strdup_printf("%s/%d-*.0" MAP_SUFFIX, g_getenv("_STRAIL_STAGE"), child);
	REQUIRE(!glob(pattern, 0, NULL, &found));
	map = g_mapped_file_new(found.gl_pathv[0], FALSE, NULL);
	header = (const void *)g_mapped_file_get_contents(map);
	globfree(&found);
}

static void check_map(void)
{
	size_t node_bytes = header->node_count * sizeof(struct node);
	g_autofree struct table *table = sums_copy_table(header, map_buffer(header) + header->buffer_words, node_bytes);
	REQUIRE(table->header.tally);
	REQUIRE(sums_check_table(table, sizeof(*table) + node_bytes) == TABLE_WHOLE);
	REQUIRE(sums_check_buffer(&table->header, header));
	steps++;
	checked_steps += !header_is_changing(header);
}

/* Goes on to the next round, and returns false if the program ends instead. */
static bool run_round(bool is_stepping)
{
	for (int signal = 0, status; signal != SIGSTOP; signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status)) {
		REQUIRE(!ptrace(is_stepping ? PTRACE_SINGLESTEP : PTRACE_CONT, child, NULL, (void *)(long)signal));
		REQUIRE(waitpid(child, &status, 0) == child);
		if (!WIFSTOPPED(status)) {
			REQUIRE(!status);
			return false;
		}
		if (is_stepping)
			check_map();
	}
	return true;
}

static bool may_fill_first_buffer(void)
{
	return !header->flushed_words && header->committed_words + ROUND_MAX_WORDS > header->buffer_words;
}

/* Keeps signals from the program. Returns whether its last record has changed in place. */
static bool step_changes_record(void)
{
	uint64_t committed = header->committed_words, words = committed - header->flushed_words;
	uint64_t before = words ? map_buffer(header)[words - 1] : 0;
	REQUIRE(!ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) && waitpid(child, NULL, 0) == child);
	return words && header->committed_words == committed && map_buffer(header)[words - 1] != before;
}

/* Only short regions share a record, and a stepped one is long. So the steps start wherever a stop finds it. */
static void run_until_record_changes(void)
{
	for (int64_t end_us = g_get_monotonic_time() + PATIENCE_US; g_get_monotonic_time() < end_us;) {
		REQUIRE(!ptrace(PTRACE_CONT, child, NULL, NULL));
		usleep(100);
		REQUIRE(!tgkill(child, child, SIGSTOP) && waitpid(child, NULL, 0) == child);
		for (int i = 0; i < STEPS_AFTER_STOP; i++)
			if (step_changes_record())
				return;
	}
}

int main(int argc, char **argv)
{
	REQUIRE(argc > 1);
	bool kills = !strcmp(argv[1], "--kill");
	argv += kills;
	child = fork();
	if (!child) {
		REQUIRE(!ptrace(PTRACE_TRACEME, 0, NULL, NULL));
		REQUIRE(!execvp(argv[1], argv + 1));
	}
	REQUIRE(waitpid(child, NULL, 0) == child);
	REQUIRE(!ptrace(PTRACE_SETOPTIONS, child, NULL, (void *)PTRACE_O_EXITKILL));
	REQUIRE(run_round(false));
	open_map();
	if (kills) {
		run_until_record_changes();
		REQUIRE(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
		return 0;
	}
	for (int round = 0; run_round(round == 2 || may_fill_first_buffer()); round++)
		check_map();
	REQUIRE(header->flushed_words);
	printf("%ld %ld\n", steps, checked_steps);
	return 0;
}
