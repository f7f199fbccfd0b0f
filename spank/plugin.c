/*
 * Slurm's entry points, handed to the file for each context. On a node they always succeed: Slurm answers a failure by
 * ending the job or draining the node.
 */
#pragma GCC visibility push(default)
#include <slurm/spank.h>
SPANK_PLUGIN(strail, 1)
#pragma GCC visibility pop

#include "config/settings.h"
#include "spank/contexts.h"
#include "spank/say.h"

#define UNUSED __attribute__((unused))

static bool in_command(void)
{
	return spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR;
}

/* Administrators learn of a faulty site file from slurmd's log. */
static void check_site(int argc, char **argv)
{
	struct settings site = {0};
	settings_load_site(&site, argc, argv, say_line);
	settings_clear(&site);
}

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
	if (in_command())
		submit_init(argc, argv);
	if (spank_context() == S_CTX_SLURMD)
		check_site(argc, argv);
	else
		submit_register_options(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
	const struct settings *settings = in_command() ? submit_resolve(spank, argc, argv) : NULL;
	if (settings && spank_context() == S_CTX_LOCAL)
		srun_prepare(settings);
	else if (settings)
		salloc_prepare(settings);
	return ESPANK_SUCCESS;
}

int slurm_spank_local_user_init(spank_t spank, int argc UNUSED, char **argv UNUSED)
{
	srun_launch(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_user_init(spank_t spank, int argc, char **argv)
{
	step_start(spank, argc, argv);
	return ESPANK_SUCCESS;
}

int slurm_spank_task_post_fork(spank_t spank UNUSED, int argc UNUSED, char **argv UNUSED)
{
	step_leave_note();
	return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int argc UNUSED, char **argv UNUSED)
{
	step_task_start(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_task_exit(spank_t spank, int argc UNUSED, char **argv UNUSED)
{
	step_task_exit(spank);
	return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank UNUSED, int argc UNUSED, char **argv UNUSED)
{
	if (spank_context() == S_CTX_REMOTE)
		step_exit();
	else if (spank_context() == S_CTX_LOCAL)
		srun_exit();
	else if (spank_context() == S_CTX_ALLOCATOR)
		salloc_exit();
	return ESPANK_SUCCESS;
}

int slurm_spank_job_epilog(spank_t spank, int argc, char **argv)
{
	epilog_run(spank, argc, argv);
	return ESPANK_SUCCESS;
}
