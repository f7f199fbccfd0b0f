#include "spank/say.h"

#include "common/standard_error.h"

#include <slurm/spank.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "strail: "

static bool is_quiet;

void say_set_quiet(bool quiet)
{
	is_quiet = quiet;
}

bool say_is_quiet(void)
{
	return is_quiet;
}

/* slurmstepd's descriptor 2 is the job's standard error. Slurm's logging would put its own name before each line. */
void say_verbatim(const char *text)
{
	if (standard_error_takes(strlen(text)))
		dprintf(STDERR_FILENO, "%s", text);
}

void say_line(const char *message)
{
	if (spank_context() == S_CTX_SLURMD || spank_context() == S_CTX_JOB_SCRIPT) {
		slurm_error(PREFIX "%s", message);
		return;
	}
	if (spank_context() == S_CTX_REMOTE)
		slurm_info(PREFIX "%s", message);
	else if (is_quiet)
		slurm_verbose(PREFIX "%s", message);
	if (!is_quiet && standard_error_takes(strlen(PREFIX) + strlen(message) + 1))
		dprintf(STDERR_FILENO, PREFIX "%s\n", message);
}

void say(const char *format, ...)
{
	char message[2048];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	say_line(message);
}

void say_relayed(char *lines)
{
	for (char *line; (line = strsep(&lines, "\n"));)
		if (*line)
			say_line(line + (strncmp(line, PREFIX, strlen(PREFIX)) == 0 ? strlen(PREFIX) : 0));
}
