/* Places in the code, in words. */
#include "analyze/findings_study.h"

#include <string.h>

#define MOST_CALLERS_NAMED 2
#define MOST_BYTES_OF_CALLERS 32
#define OWN_CODE "the program's own code"
#define CODE "the code "

static char *name_line(const char *file, int line)
{
	return g_strdup_printf("%s:%d", basename(file), line);
}

static const struct profile_line *hottest_line(const struct profile *profile, const struct profile_function *function)
{
	for (guint i = 0; profile && i < profile->lines->len; i++) {
		const struct profile_line *line = &g_array_index(profile->lines, struct profile_line, i);
		if (line->function == function && line->line)
			return line;
	}
	return NULL;
}

/* The line that delayed others most, else the one with the most samples, else the function's first. */
static char *line_of(const struct study *study, const struct profile_function *function)
{
	const GArray *delaying = study->evidence.results ? study->evidence.results->lines : NULL;
	for (guint i = 0; delaying && i < delaying->len; i++) {
		const struct results_line *line = &g_array_index(delaying, struct results_line, i);
		if (line->function == function && line->line)
			return name_line(line->file, line->line);
	}
	const struct profile_line *line =
	        hottest_line(study->profile, function) ?: hottest_line(study->evidence.profile, function);
	if (line)
		return name_line(line->file, line->line);
	return function->file && function->line ? name_line(function->file, function->line) : NULL;
}

static gboolean is_outlined(const struct profile_function *function)
{
	return strstr(function->name, "._omp_fn.") || strstr(function->name, "omp_outlined");
}

static gboolean is_address(const struct profile_function *function)
{
	return strstr(function->name, "+0x") != NULL;
}

/* "solve > assemble", or nothing: a short helper says little without its callers. */
static char *name_callers(const struct study *study, const struct profile_path *path)
{
	GString *text = g_string_new(NULL);
	const struct profile_function *last = path->function;
	for (int named = 0; named < MOST_CALLERS_NAMED && (path = path->parent) && path->parent;) {
		const struct profile_function *function = path->function;
		g_autofree char *name = study->evidence.shorten(function->name);
		if (g_str_equal(name, "main") || g_str_has_suffix(name, " main") ||
		    profile_is_kind(function, "artificial") ||
		    (named && text->len + strlen(name) > MOST_BYTES_OF_CALLERS))
			break;
		if (function == last || is_outlined(function) || profile_is_kind(function, "openmp") ||
		    places_is_system_code(function) || is_address(function))
			continue;
		g_string_prepend(g_string_prepend(text, named++ ? " > " : ""), name);
		last = function;
	}
	return g_string_free(text, FALSE);
}

gboolean places_is_unnamed(const struct profile_path *path)
{
	return !path->parent || profile_is_kind(path->function, "between") ||
	       g_str_equal(path->function->name, PROFILE_BLOCKED);
}

static char *name_function(const struct study *study, const struct profile_function *function)
{
	g_autofree char *name = study->evidence.shorten(function->name);
	char *suffix = strstr(name, "._omp_fn.");
	return suffix ? g_strdup_printf("a parallel region of %.*s", (int)(suffix - name), name)
	              : g_steal_pointer(&name);
}

char *places_name_path(const struct study *study, const struct profile_path *path, gboolean with_callers)
{
	const struct profile_function *function = path->function;
	if (!path->parent || g_str_equal(function->name, "[before recording]"))
		return g_strdup(OWN_CODE);
	if (g_str_equal(function->name, PROFILE_BLOCKED))
		return g_strdup("the kernel or blocked");
	if (profile_is_kind(function, "between"))
		return g_strconcat(CODE, function->name, NULL);
	g_autofree char *name = name_function(study, function);
	g_autofree char *line = strstr(function->name, " @") ? NULL : line_of(study, function);
	with_callers &= !profile_is_kind(function, "openmp") && !is_outlined(function);
	g_autofree char *callers = with_callers ? name_callers(study, path) : g_strdup("");
	GString *text = g_string_new(name);
	if (line)
		g_string_append_printf(text, " (%s)", line);
	if (*callers)
		g_string_append_printf(text, " under %s", callers);
	return g_string_free(text, FALSE);
}

char *places_name(const struct study *study, const struct places *places, guint place)
{
	return places_name_path(study, study_path(study, places->leaders[place]),
	                        places->pooled[place] < places->weights[place] / 5);
}

const char *places_hint(const struct study *study, const char *name)
{
	const struct profile *recorded = study->evidence.profile;
	gboolean is_vague = g_str_equal(name, OWN_CODE) || g_str_has_prefix(name, CODE);
	return is_vague && recorded && !recorded->has[PROFILE_SAMPLES] ? " --trace=full would name the function." : "";
}

const struct profile_path *places_find_call(const struct study *study, const double *weights, double *share)
{
	guint count = study->profile->paths->len;
	g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
	g_autofree double *by_site = study_by_path(study);
	for (guint i = 0; i < count; i++) {
		struct profile_path *path = study->profile->paths->pdata[i];
		const struct profile_path *first =
		        path->call_site ? g_hash_table_lookup(firsts, path->call_site) : path;
		if (!first)
			g_hash_table_insert(firsts, path->call_site, path);
		by_site[first ? first->index : i] += weights[i];
	}
	const struct profile_path *path = study_path(study, study_largest(by_site, count));
	if (share)
		*share = by_site[path->index] / study_sum(weights, count);
	return path;
}

char *places_name_call(const struct study *study, const double *weights, double *share)
{
	const struct profile_path *path = places_find_call(study, weights, share);
	if (strstr(path->function->name, " @"))
		return g_strdup(path->function->name);
	const char *offset = path->site ? g_strrstr(path->site, "+0x") : NULL;
	if (path->site && !offset)
		return g_strdup_printf("%s (%s)", path->function->name, path->site);
	/* A stripped library has names only for what it exports. */
	const struct profile_path *named = path->parent;
	while (named && is_address(named->function))
		named = named->parent;
	if (named != path->parent && named && named->parent && profile_is_kind(named->function, "sampled") &&
	    !places_is_system_code(named->function)) {
		g_autofree char *name = study->evidence.shorten(named->function->name);
		return g_strdup_printf("%s (under %s)", path->function->name, name);
	}
	const char *parent = path->parent && path->parent->parent ? path->parent->function->name : NULL;
	const char *holder = path->caller ?: parent;
	g_autofree char *above = offset ? g_strndup(path->site, offset - path->site) : g_strdup(holder);
	g_autofree char *caller = above ? study->evidence.shorten(above) : NULL;
	/* Unless a function is known to hold it, a site may be an offset in a stripped module. */
	if (offset && (!holder || strstr(holder, "+0x")))
		return g_strdup_printf("%s (%s%s)", path->function->name, caller, offset);
	return caller ? g_strdup_printf("%s (from %s)", path->function->name, caller) : g_strdup(path->function->name);
}
