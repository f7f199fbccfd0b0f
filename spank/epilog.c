/* After a job's last step on this node: converts the node's logs. */
#include "config/text.h"
#include "spank/contexts.h"
#include "spank/note.h"
#include "spank/parts.h"

#include <stdint.h>

struct ended_job {
	char id[16];
	uid_t uid;
	const char *node;
	long long start_ms;
};

/* A job with several experiments shares one merge_timeout among them. */
static void finish(const struct note *note, void *context)
{
	const struct ended_job *job = context;
	long long left_s = note->merge_timeout_s - (helper_now_ms() - job->start_ms) / 1000;
	/* Job ids repeat, and a note outlives a slurmd that died. */
	if (note->user.uid != job->uid || left_s <= 0)
		return;
	parts_run_as(&note->user);
	parts_finish(note->experiment, job->node, note->threads, job->id, (unsigned)left_s);
	parts_run_as(NULL);
}

void epilog_run(spank_t spank, int argc, char **argv)
{
	struct ended_job job = {.node = getenv("SLURMD_NODENAME"), .start_ms = helper_now_ms()};
	uint32_t job_number;
	if (!job.node || spank_get_item(spank, S_JOB_ID, &job_number) || spank_get_item(spank, S_JOB_UID, &job.uid))
		return;
	snprintf(job.id, sizeof(job.id), "%u", job_number);
	struct settings site = {0};
	settings_load_site(&site, argc, argv, NULL);
	AUTO_FREE char *directory = note_directory(&site);
	if (directory)
		note_take_all(directory, job.id, finish, &job);
	settings_clear(&site);
}
