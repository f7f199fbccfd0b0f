/* What the plugin does in each of Slurm's contexts. `argc` and `argv` are the arguments from plugstack.conf. */
#pragma once

#include "config/settings.h"

#include <slurm/spank.h>

/* submit.c: srun, sbatch and salloc, as the user. slurmstepd has to know the options too. */
void submit_register_options(spank_t spank);
void submit_init(int argc, char **argv);
/* Hands the user's settings to the job. Returns the resolved ones, or NULL if the mode is sure to be off. */
const struct settings *submit_resolve(spank_t spank, int argc, char **argv);
/* Once the job exists: brings those settings up to date with its partition and account. Returns whether to record. */
bool submit_settle(const char *job_id);
/* Whether a step wants the closing lines that its job will not print. */
bool submit_breaks_silence(void);
/* Whether a step's `dir` is not that of its job. */
bool submit_changed_dir(void);

/* srun.c */
void srun_prepare(const struct settings *settings);
void srun_launch(spank_t spank);
void srun_exit(void);

/* salloc.c; does nothing in sbatch. */
void salloc_prepare(const struct settings *settings);
void salloc_exit(void);

/* step.c: slurmstepd, in the order of the calls. */
void step_start(spank_t spank, int argc, char **argv);
void step_leave_note(void);
void step_task_start(spank_t spank);
void step_task_exit(spank_t spank);
void step_exit(void);

/* epilog.c: once a job on each node, as slurmd's user. */
void epilog_run(spank_t spank, int argc, char **argv);
