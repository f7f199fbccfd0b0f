/* strail-node: the merge as the plugin starts it on a node, as the job's user. */
#include "common/experiment.h"
#include "merge/abandoned.h"
#include "merge/merge.h"
#include "merge/peek.h"
#include "merge/seal.h"
#include "merge/verdicts.h"

#include <signal.h>
#include <stdio.h>

static gboolean collect(char **arguments, int count, GError **error)
{
	struct stage stage = {.path = arguments[1], .node = arguments[2], .step = arguments[3]};
	g_autofree struct task_end *tasks = g_new0(struct task_end, count);
	size_t task_count = 0;
	for (int i = 4; i < count; i++) {
		g_auto(GStrv) parts = g_strsplit(arguments[i], ":", 3);
		if (g_strv_length(parts) == 3)
			tasks[task_count++] = (struct task_end){(int)g_ascii_strtoll(parts[0], NULL, 10),
			                                        (int)g_ascii_strtoll(parts[1], NULL, 10),
			                                        g_ascii_strtoll(parts[2], NULL, 10)};
	}
	return merge_collect(arguments[0], &stage, tasks, task_count, error);
}

static gboolean finish(char **arguments, GError **error)
{
	const char *experiment = arguments[0], *node = arguments[1];
	unsigned threads = MAX(g_ascii_strtoull(arguments[2], NULL, 10), 1);
	if (merge_mark_ended(experiment)) {
		g_autoptr(json_t) job = merge_ask_controller(arguments[3]);
		const char *state = experiment_get_text(job, "state");
		g_autofree char *marker = g_build_filename(experiment, "raw", ENDED_MARKER, NULL);
		/* A job that shrinks runs the epilog on the nodes that it gives back. */
		if (!g_strcmp0(state, "RUNNING") || !g_strcmp0(state, "SUSPENDED"))
			remove(marker);
		else if (!merge_end_job(experiment, job, error))
			return FALSE;
	}
	return merge_finish_node(experiment, node, threads, error);
}

static gboolean summarise(const char *experiment)
{
	g_autofree char *text = merge_summary(experiment);
	fputs(text, stdout);
	return TRUE;
}

int main(int argc, char **argv)
{
	/* Under `ulimit -f` a write then fails with a message. */
	signal(SIGXFSZ, SIG_IGN);
	g_autoptr(GError) error = NULL;
	gboolean done;
	if (argc >= 6 && !strcmp(argv[1], "collect")) {
		done = collect(argv + 2, argc - 2, &error);
	} else if (argc == 6 && !strcmp(argv[1], "finish")) {
		done = finish(argv + 2, &error);
	} else if (argc == 4 && !strcmp(argv[1], "peek") && getenv("SLURMD_NODENAME")) {
		done = peek_node(argv[2], getenv("SLURMD_NODENAME"), argv[3], &error);
	} else if (argc == 3 && !strcmp(argv[1], "summary")) {
		done = summarise(argv[2]);
	} else if (argc == 5 && !strcmp(argv[1], "sweep")) {
		abandoned_remove(argv[2], argv[3], g_ascii_strtoll(argv[4], NULL, 10));
		done = TRUE;
	} else if (argc == 5 && !strcmp(argv[1], "filter")) {
		done = verdicts_write(argv[2], argv[3], argv[4], &error);
	} else {
		fputs("usage: strail-node collect EXPERIMENT STAGE NODE STEP [PID:WAIT_STATUS:REALTIME_US...]\n"
		      "       strail-node finish EXPERIMENT NODE THREADS JOB_ID\n"
		      "       strail-node peek EXPERIMENT DIRECTORY\n"
		      "       strail-node summary EXPERIMENT\n"
		      "       strail-node sweep STAGE NODE AGE_S\n"
		      "       strail-node filter FILTER MODULE VERDICTS\n",
		      stderr);
		return 2;
	}
	if (!done)
		fprintf(stderr, "strail: %s\n", error->message);
	return !done;
}
