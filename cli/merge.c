#include "merge/merge.h"

#include "cli/command.h"
#include "cli/target.h"

#include <stdio.h>

static int merge_main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Target) target = target_open(command_parse(&merge_command, NULL, argc, argv), &error);
	if (!target)
		return command_fail(error);
	if (target->merge_failed)
		return STATUS_FAILED;
	g_autofree char *summary = merge_summary(target->place.experiment);
	fputs(summary ? summary : "", stderr);
	return STATUS_DONE;
}

const struct command merge_command = {
        .name = "merge",
        .operands = "[TARGET]",
        .summary = "Turn the logs that are left into profiles and traces",
        .print_more_help = locate_print_help,
        .main = merge_main,
};
