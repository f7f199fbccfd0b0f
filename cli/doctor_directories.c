/* Whether this user's logs and experiments have somewhere to go on this host. */
#include "cli/display.h"
#include "cli/doctor.h"
#include "common/scratch.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#define LITTLE_ROOM_BYTES (64 << 20)
#define LUSTRE_MAGIC 0x0bd00bd0
#define GPFS_MAGIC 0x47504653
#define BEEGFS_MAGIC 0x19830326

static char *expand(const char *pattern)
{
	struct path_facts facts = {.job_id = g_getenv("SLURM_JOB_ID"),
	                           .job_name = g_getenv("SLURM_JOB_NAME"),
	                           .user = g_get_user_name(),
	                           .node = g_getenv("SLURMD_NODENAME") ?: g_get_host_name()};
	g_autofree char *path = settings_expand_path(pattern, &facts);
	return g_canonicalize_filename(path, NULL);
}

/* strail creates what is missing of a directory, so this is where it has to write. */
static char *existing_part(const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);
	return g_file_test(path, G_FILE_TEST_EXISTS) ? g_strdup(path) : existing_part(parent);
}

/* Returns the room there as text for the caller to free, or NULL after reporting a fault. */
static char *check_room(const char *key, const char *path, struct statfs *status)
{
	g_autofree char *existing = existing_part(path);
	g_autofree char *inside = g_strconcat(existing, "/.", NULL);
	if (access(inside, W_OK | X_OK) || statfs(inside, status)) {
		doctor_say(FINDING_FAULT, key,
		           "cannot write to %s: %s, so nothing is recorded. Create %s for its users, or set %s= to "
		           "another directory",
		           existing, g_strerror(errno), path, key);
		return NULL;
	}
	double bytes = (double)status->f_bavail * (double)status->f_bsize;
	g_autofree char *room = display_bytes(bytes);
	if (!status->f_blocks || bytes >= LITTLE_ROOM_BYTES)
		return g_steal_pointer(&room);
	doctor_say(FINDING_FAULT, key, "%s has only %s free. Make room, or set %s= to a larger file system", path, room,
	           key);
	return NULL;
}

static const char *drawback_of(const struct statfs *status)
{
	switch (status->f_type) {
	case TMPFS_MAGIC:
	case RAMFS_MAGIC:
		return "is memory, so traces are written to the experiment while the job runs";
	case NFS_SUPER_MAGIC:
	case LUSTRE_MAGIC:
	case GPFS_MAGIC:
	case BEEGFS_MAGIC:
		return "is on the network, which slows recording";
	default:
		return NULL;
	}
}

static void check_directory(const char *key, const char *pattern, gboolean is_scratch)
{
	g_autofree char *path = expand(pattern);
	struct statfs status;
	g_autofree char *room = check_room(key, path, &status);
	g_autofree char *existing = existing_part(path);
	g_autofree char *danger = room && is_scratch ? scratch_prepare(existing) : NULL;
	if (danger)
		doctor_say(FINDING_FAULT, key, "%s", danger);
	else if (room && is_scratch && drawback_of(&status))
		doctor_say(FINDING_NOTE, key, "%s %s. Set %s= to a local disk, if there is one", path,
		           drawback_of(&status), key);
	else if (room)
		doctor_say(FINDING_OK, key, "%s has %s free", path, room);
}

void doctor_check_directories(const struct settings *settings)
{
	check_directory("scratch", settings_scratch(settings, g_getenv("SLURM_TMPDIR"), g_getenv("TMPDIR")), TRUE);
	if (settings_get(settings, SETTING_DIR))
		check_directory("dir", settings_get(settings, SETTING_DIR), FALSE);
}
