#include "view/index.h"

#include "analyze/analysis.h"
#include "analyze/derived.h"
#include "common/error.h"
#include "view/digest.h"

/* NULL unless its times are those of `timeline`, where that is given: arrows would miss calls with other clocks. */
static struct index_file *open_file(const struct view_index *index, const char *path, const struct index_file *timeline)
{
	uint32_t locations = index->trace->location_count;
	struct index_expectation expected = {index->fingerprint,
	                                     path == index->bands_path ? band_count(locations) : locations,
	                                     index->functions.count};
	struct index_file *file = index_file_open(path, &expected);
	if (file && timeline && file->header->is_repaired != timeline->header->is_repaired)
		index_file_unref(g_steal_pointer(&file));
	return file;
}

static struct index_file *open_overlay(const struct view_index *index, const struct index_file *timeline)
{
	bool is_current = timeline && analysis_is_current(index->analysis_path, index->trace->path);
	return is_current ? open_file(index, index->overlay_path, timeline) : NULL;
}

/* Queries see the files of one build together. */
static void take_up_files(struct view_index *index)
{
	struct index_file *timeline = open_file(index, index->timeline_path, NULL);
	struct index_file *overlay = open_overlay(index, timeline);
	struct index_file *bands = overlay ? open_file(index, index->bands_path, timeline) : NULL;
	if (!bands)
		index_file_unref(g_steal_pointer(&overlay));
	g_mutex_lock(&index->lock);
	index_file_unref(index->timeline);
	index_file_unref(index->overlay);
	index_file_unref(index->bands);
	index->timeline = timeline;
	index->overlay = overlay;
	index->bands = bands;
	index->status.level = overlay ? INDEX_OVERLAY : timeline ? INDEX_TIMELINE : INDEX_DEFINITIONS;
	g_mutex_unlock(&index->lock);
}

struct view_index *index_open(const char *anchor_path, GError **error)
{
	g_autoptr(Trace) trace = trace_open(anchor_path, error);
	g_autofree char *directory = trace ? derived_directory(anchor_path, error) : NULL;
	if (!directory)
		return NULL;
	struct view_index *index = g_new0(struct view_index, 1);
	index->trace = g_steal_pointer(&trace);
	index->fingerprint = trace_fingerprint(anchor_path);
	index->timeline_path = g_build_filename(directory, "view-timeline", NULL);
	index->overlay_path = g_build_filename(directory, "view-overlay", NULL);
	index->bands_path = g_build_filename(directory, "view-bands", NULL);
	index->analysis_path = g_build_filename(directory, ANALYSIS_FILE, NULL);
	view_functions_init(&index->functions, index->trace);
	g_mutex_init(&index->lock);
	take_up_files(index);
	return index;
}

struct build {
	struct view_index *index;
	const struct crew *callers;
	struct crew crew;
};

static void set_status(struct view_index *index, const char *stage, double fraction, const char *error)
{
	g_mutex_lock(&index->lock);
	index->status =
	        (struct index_status){index->status.level, g_intern_string(stage), fraction, g_intern_string(error)};
	g_mutex_unlock(&index->lock);
}

static void note_progress(const char *stage, double fraction, void *context)
{
	const struct build *build = context;
	set_status(build->index, stage, fraction, NULL);
	if (build->callers->progress)
		build->callers->progress(stage, fraction, build->callers->progress_context);
}

/* Tasks may see the file system differently, so the first decides. */
static bool on_first_task(const struct crew *crew, bool holds)
{
	uint64_t sum = !crew->task && holds;
	crew_sum(crew, &sum, 1);
	return sum;
}

/* On the first task, which wrote the other files and so is sure to see them. If they are gone, the caller will tell. */
static gboolean build_bands(const struct view_index *index, const struct crew *crew, GError **error)
{
	struct crew alone = *crew;
	alone.tasks = 1;
	struct index_file *timeline = open_file(index, index->timeline_path, NULL);
	struct index_file *overlay = open_file(index, index->overlay_path, timeline);
	gboolean ok = !timeline || !overlay || index_write_bands(index, timeline, overlay, &alone, error);
	index_file_unref(timeline);
	index_file_unref(overlay);
	return ok;
}

static gboolean analyse(struct view_index *index, const struct crew *crew, GError **error)
{
	if (!index_write_overlay(index, crew, error))
		return FALSE;
	bool is_repaired = index->trace->jumps != NULL;
	bool differs = !index->timeline || index->timeline->header->is_repaired != is_repaired;
	return !on_first_task(crew, differs) || index_write_timeline(index, crew, error);
}

/* The analysis is by far the dearest step, and is kept if only the bands are missing. */
static gboolean build_overlay(struct view_index *index, const struct crew *crew, GError **error)
{
	struct index_file *overlay = crew->task ? NULL : open_overlay(index, index->timeline);
	bool is_analysed = on_first_task(crew, overlay);
	index_file_unref(overlay);
	if (!is_analysed && !analyse(index, crew, error))
		return FALSE;
	return crew_agree(crew, crew->task || build_bands(index, crew, error), error);
}

static gboolean reach_level(struct view_index *index, const struct crew *crew, enum index_level level, GError **error)
{
	if (!on_first_task(crew, index_status(index).level < level))
		return TRUE;
	set_status(index, level == INDEX_TIMELINE ? "indexing events" : "analysing", 0, NULL);
	if (!(level == INDEX_TIMELINE ? index_write_timeline(index, crew, error) : build_overlay(index, crew, error)))
		return FALSE;
	take_up_files(index);
	gboolean ok =
	        crew->task || index_status(index).level >= level ||
	        fail(error, "%s or its index changed while the index was built; open it again", index->trace->path);
	return crew_agree(crew, ok, error);
}

gboolean index_build(struct view_index *index, const struct crew *crew, enum index_level level, GError **error)
{
	struct build build = {index, crew, *crew};
	build.crew.progress = note_progress;
	build.crew.progress_context = &build;
	GError *failure = NULL;
	gboolean ok = TRUE;
	for (enum index_level next = INDEX_TIMELINE; ok && next <= level; next++)
		ok = reach_level(index, &build.crew, next, &failure);
	set_status(index, NULL, 0, failure ? failure->message : NULL);
	if (failure)
		g_propagate_error(error, failure);
	return ok;
}

struct index_status index_status(struct view_index *index)
{
	g_mutex_lock(&index->lock);
	struct index_status status = index->status;
	g_mutex_unlock(&index->lock);
	return status;
}

const struct trace *index_trace(const struct view_index *index)
{
	return index->trace;
}

const char *index_analysis_path(const struct view_index *index)
{
	return index->analysis_path;
}

void index_free(struct view_index *index)
{
	digests_forget(index->trace);
	index_file_unref(index->timeline);
	index_file_unref(index->overlay);
	index_file_unref(index->bands);
	g_mutex_clear(&index->lock);
	view_functions_clear(&index->functions);
	trace_free(index->trace);
	g_free(index->fingerprint);
	g_free(index->timeline_path);
	g_free(index->overlay_path);
	g_free(index->bands_path);
	g_free(index->analysis_path);
	g_free(index);
}
