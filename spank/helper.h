/* Runs a program as the job's user, within a time limit. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct identity {
	uid_t uid;
	gid_t gid;
	gid_t *groups;
	int group_count;
	mode_t umask;
};

struct helper {
	char *const *argv; /* argv[0] is an absolute path */
	char *const *environment;
	const struct identity *user; /* NULL in a command, which is the user's already */
	long long limit_ms;
};

enum helper_result {
	HELPER_DONE,
	HELPER_FAILED, /* and the user has been told why */
	HELPER_TIMED_OUT,
};

/* Relays the program's standard error. If it is done, *output is its standard output, for the caller to free. */
enum helper_result helper_run(const struct helper *helper, char **output);

/* Milliseconds on a monotonic clock. */
long long helper_now_ms(void);
