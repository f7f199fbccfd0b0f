/* Tells whether an archive is still the one that a stored result was made from, without reading its events. */
#include "analyze/trace_archive.h"
#include "common/files.h"
#include "common/hash.h"
#include "common/parallel.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define SHARE_FILES 1024

/* Sums of hashes, so that the order of the files does not matter. */
struct sums {
	uint64_t sizes, times;
};

static int64_t changed_ns(const struct stat *status)
{
	return (int64_t)((uint64_t)status->st_mtim.tv_sec * 1000000000 + status->st_mtim.tv_nsec);
}

static void add_file(struct sums *sums, int directory, const char *path)
{
	struct stat status;
	if (fstatat(directory, path, &status, 0))
		return;
	uint64_t name = g_str_hash(basename(path));
	sums->sizes += hash_combine(name, status.st_size);
	sums->times += hash_combine(name, changed_ns(&status));
}

/* A share of the files. */
struct share {
	const char *directory;
	char **names;
	guint count;
	struct sums sums;
};

static gboolean add_share(void *item, G_GNUC_UNUSED void *context, G_GNUC_UNUSED GError **error)
{
	struct share *share = item;
	int directory = open(share->directory, O_PATH | O_CLOEXEC);
	for (char **name = share->names; name < share->names + share->count; name++)
		if (g_str_has_suffix(*name, ".evt") || g_str_has_suffix(*name, ".def"))
			add_file(&share->sums, directory, *name);
	if (directory >= 0)
		close(directory);
	return TRUE;
}

static struct sums sum_files(const char *anchor_path)
{
	g_autofree char *stem = archive_stem(anchor_path), *definitions = g_strconcat(stem, ".def", NULL);
	g_autoptr(GPtrArray) names = files_list(stem, "");
	g_autoptr(GPtrArray) shares = g_ptr_array_new_with_free_func(g_free);
	for (guint first = 0; first < names->len; first += SHARE_FILES) {
		struct share share = {stem, (char **)names->pdata + first, MIN(SHARE_FILES, names->len - first), {0}};
		g_ptr_array_add(shares, g_memdup2(&share, sizeof(share)));
	}
	parallel_each(shares, add_share, NULL, 0, NULL);
	struct sums sums = {0};
	add_file(&sums, AT_FDCWD, definitions);
	for (guint i = 0; i < shares->len; i++) {
		const struct share *share = shares->pdata[i];
		sums.sizes += share->sums.sizes;
		sums.times += share->sums.times;
	}
	return sums;
}

/* The anchor holds a random id. */
struct trace_state trace_state(const char *anchor_path)
{
	char anchor[4096] = {0};
	struct stat status = {0};
	archive_read_start(anchor_path, anchor, sizeof(anchor), NULL);
	stat(anchor_path, &status);
	struct sums sums = sum_files(anchor_path);
	struct trace_state state = {.anchor_changed_ns = changed_ns(&status), .files_changed = (int64_t)sums.times};
	g_autofree char *sum = g_compute_checksum_for_data(G_CHECKSUM_SHA1, (const guchar *)anchor, sizeof(anchor));
	g_snprintf(state.fingerprint, sizeof(state.fingerprint), "%s-%" PRIx64, sum, sums.sizes);
	return state;
}

char *trace_fingerprint(const char *anchor_path)
{
	struct trace_state state = trace_state(anchor_path);
	return g_strdup(state.fingerprint);
}
