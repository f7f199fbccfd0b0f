#include "cli/command.h"
#include "config/text.h"

#include <errno.h>
#include <stdio.h>

#define VERSION "0.4.1"

static const struct command *const commands[] = {&run_command,     &list_command,  &show_command, &report_command,
                                                 &analyze_command, &view_command,  &diff_command, &score_command,
                                                 &export_command,  &merge_command, &cc_command,   &rm_command,
                                                 &doctor_command};

static void print_usage(FILE *out)
{
	fputs("Usage: strail COMMAND [OPTION...] [TARGET]\n"
	      "Traces and profiles parallel jobs, with no rebuild of the program:\n\n"
	      "  sbatch --trace=full job.sh\n"
	      "  srun --profile=sample ./app\n"
	      "  strail report\n\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n'strail COMMAND --help' tells more, and 'strail --version' gives the version.\n", out);
}

static const struct command *find_command(const char *name)
{
	const struct command *nearest = commands[0];
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
		if (text_distance(name, commands[i]->name) < text_distance(name, nearest->name))
			nearest = commands[i];
	if (g_str_equal(name, nearest->name))
		return nearest;
	if (text_distance(name, nearest->name) <= strlen(nearest->name) / 2)
		command_refuse(NULL, "unknown command '%s'. Did you mean '%s'?", name, nearest->name);
	command_refuse(NULL, "unknown %s '%s'", *name == '-' ? "option" : "command", name);
}

static int dispatch(int argc, char **argv)
{
	static const char *const help_words[] = {"--help", "-h", "help", NULL};
	if (argc < 2) {
		print_usage(stderr);
		return STATUS_WRONG_CALL;
	}
	if (g_str_equal(argv[1], "--version")) {
		puts("strail " VERSION);
		return STATUS_DONE;
	}
	if (!g_strv_contains(help_words, argv[1]))
		return find_command(argv[1])->main(argc - 1, argv + 1);
	if (argc > 2 && !g_strv_contains(help_words, argv[2]))
		return find_command(argv[2])->main(2, (char *[]){argv[2], "--help", NULL});
	print_usage(stdout);
	return STATUS_DONE;
}

int main(int argc, char **argv)
{
	int status = dispatch(argc, argv);
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	command_warn("cannot write to standard output: %s", g_strerror(errno));
	return STATUS_FAILED;
}
