/*
 * Cube 4: a tar file with anchor.xml, which defines metrics, call tree and system, and two members for each metric.
 * N.index lists the call paths that have values, by their place in a depth-first walk; N.data has a row for each, with
 * a value for each location. CubeLib's parser is no XML parser: it knows only the five named entities, and this
 * spelling.
 */
#include "common/error.h"
#include "common/profile_values.h"
#include "export/cubex_metrics.h"
#include "export/tables.h"
#include "export/tar.h"

#include <ctype.h>
#include <math.h>

#define DATA_MARKER "CUBEX.DATA"
#define TAR_BLOCK_BYTES 512

struct cell {
	uint32_t row, column;
	double value;
};

struct cube {
	const struct profile *profile;
	GArray *metrics;
	const struct profile_path **paths; /* by row */
	uint32_t *rows;                    /* by path */
	uint32_t *columns;                 /* by location */
	GArray *cells[PROFILE_METRICS];
	GString *xml;
};

static void order_paths(struct cube *cube)
{
	const GPtrArray *paths = cube->profile->paths;
	g_autofree uint32_t *sizes = g_new0(uint32_t, paths->len), *next_rows = g_new0(uint32_t, paths->len + 1);
	for (guint i = paths->len; i--;) {
		const struct profile_path *path = paths->pdata[i];
		sizes[i]++;
		if (path->parent)
			sizes[path->parent->index] += sizes[i];
	}
	for (guint i = 0; i < paths->len; i++) {
		const struct profile_path *path = paths->pdata[i];
		uint32_t *next = &next_rows[path->parent ? path->parent->index : paths->len];
		cube->paths[*next] = path;
		cube->rows[i] = *next;
		next_rows[i] = *next + 1;
		*next += sizes[i];
	}
}

/* CubeLib's scanner has tables for 7 bits, and reads past them for any other byte. It shows a reference as it is. */
static void add_escaped(GString *xml, const char *before, const char *text, const char *after)
{
	g_autofree char *plain = export_plain_text(text ? text : "");
	g_autofree char *escaped = g_markup_escape_text(plain, -1);
	g_string_append(xml, before);
	for (const char *at = escaped; *at; at = g_utf8_next_char(at))
		if (isascii(*at))
			g_string_append_c(xml, *at);
		else
			g_string_append_printf(xml, "&#x%X;", g_utf8_get_char(at));
	g_string_append(xml, after);
}

static gboolean is_count(const struct cubex_metric *metric)
{
	return !g_str_equal(metric->unit, "sec");
}

static const struct cubex_metric *metric_at(const struct cube *cube, int index)
{
	return &g_array_index(cube->metrics, struct cubex_metric, index);
}

static void define_metrics(struct cube *cube)
{
	g_string_append(cube->xml, "<metrics>\n");
	for (int id = 0; id < (int)cube->metrics->len; id++) {
		const struct cubex_metric *metric = metric_at(cube, id);
		g_string_append_printf(cube->xml,
		                       "<metric id=\"%d\" type=\"EXCLUSIVE\">\n<disp_name>%c%s</disp_name>\n"
		                       "<uniq_name>%s</uniq_name>\n<dtype>%s</dtype>\n<uom>%s</uom>\n"
		                       "<url></url>\n<descr>%s</descr>\n",
		                       id, g_ascii_toupper(*metric->title), metric->title + 1, metric->name,
		                       is_count(metric) ? "UINT64" : "DOUBLE", metric->unit, metric->title);
		int next_parent = id + 1 < (int)cube->metrics->len ? metric_at(cube, id + 1)->parent : CUBEX_NO_PARENT;
		for (int open = id; open != next_parent; open = metric_at(cube, open)->parent)
			g_string_append(cube->xml, "</metric>\n");
	}
	g_string_append(cube->xml, "</metrics>\n");
}

/* Score-P's word for it. */
static const char *paradigm_of(const struct profile_function *function)
{
	static const char *const words[][2] = {{"instrumented", "compiler"}, {"dropped", "compiler"},
	                                       {"sampled", "sampling"},      {"region", "user"},
	                                       {"program", "measurement"},   {"artificial", "measurement"}};
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		if (profile_is_kind(function, words[i][0]))
			return words[i][1];
	return function->kind;
}

static void define_region(GString *xml, const struct profile_function *function)
{
	g_string_append_printf(xml, "<region id=\"%u\"", function->index);
	add_escaped(xml, " mod=\"", function->file ? function->file : function->module, "\"");
	g_string_append_printf(xml, " begin=\"%d\" end=\"-1\">\n", function->line ? function->line : -1);
	add_escaped(xml, "<name>", function->name, "</name>\n");
	add_escaped(xml, "<mangled_name>", function->name, "</mangled_name>\n");
	add_escaped(xml, "<paradigm>", paradigm_of(function), "</paradigm>\n");
	g_string_append(xml, "<role>function</role>\n<url></url>\n<descr></descr>\n</region>\n");
}

/* A site is solver.c:88 or, without debug information, solve+0x1f. */
static void add_site(GString *xml, const char *site)
{
	const char *colon = strrchr(site, ':');
	guint64 line = 0;
	gboolean has_line = colon && g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXINT, &line, NULL);
	g_autofree char *file = has_line ? g_strndup(site, colon - site) : g_strdup(site);
	if (has_line)
		g_string_append_printf(xml, " line=\"%u\"", (guint)line);
	add_escaped(xml, " mod=\"", file, "\"");
}

static void define_program(struct cube *cube)
{
	const struct profile *profile = cube->profile;
	g_string_append(cube->xml, "<program>\n");
	for (guint i = 0; i < profile->functions->len; i++)
		define_region(cube->xml, profile->functions->pdata[i]);
	for (guint row = 0; row < profile->paths->len; row++) {
		const struct profile_path *path = cube->paths[row];
		g_string_append_printf(cube->xml, "<cnode id=\"%u\"", row);
		if (path->site)
			add_site(cube->xml, path->site);
		g_string_append_printf(cube->xml, " calleeId=\"%u\">\n", path->function->index);
		const struct profile_path *next_parent =
		        row + 1 < profile->paths->len ? cube->paths[row + 1]->parent : NULL;
		for (; path != next_parent; path = path->parent)
			g_string_append(cube->xml, "</cnode>\n");
	}
	g_string_append(cube->xml, "</program>\n");
}

static const struct profile_location *location_at(const struct cube *cube, guint index)
{
	return profile_location_at(cube->profile, index);
}

/* Returns the locations of each node, with the nodes in the order of their first ranks. */
static GPtrArray *group_by_node(const struct cube *cube)
{
	GPtrArray *nodes = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < cube->profile->locations->len; i++) {
		const struct profile_location *location = location_at(cube, i);
		GPtrArray *node = g_hash_table_lookup(by_name, location->node);
		if (!node) {
			g_ptr_array_add(nodes, node = g_ptr_array_new());
			g_hash_table_insert(by_name, (char *)location->node, node);
		}
		g_ptr_array_add(node, (void *)location);
	}
	return nodes;
}

static void define_processes(struct cube *cube, const GPtrArray *node, uint32_t *processes, uint32_t *columns)
{
	const struct profile_location *const *locations = (const void *)node->pdata;
	for (guint i = 0; i < node->len; i++) {
		int rank = locations[i]->rank, thread = locations[i]->thread;
		if (!i || locations[i - 1]->rank != rank)
			g_string_append_printf(cube->xml,
			                       "<locationgroup Id=\"%u\">\n<name>Rank %d</name>\n<rank>%d</rank>\n"
			                       "<type>process</type>\n",
			                       (*processes)++, rank, rank);
		cube->columns[locations[i] - location_at(cube, 0)] = *columns;
		g_string_append_printf(cube->xml,
		                       "<location Id=\"%u\">\n<name>Thread %d</name>\n<rank>%d</rank>\n"
		                       "<type>thread</type>\n</location>\n",
		                       (*columns)++, thread, thread);
		if (i + 1 == node->len || locations[i + 1]->rank != rank)
			g_string_append(cube->xml, "</locationgroup>\n");
	}
}

static void define_system(struct cube *cube)
{
	g_autoptr(GPtrArray) nodes = group_by_node(cube);
	uint32_t processes = 0, columns = 0;
	g_string_append(cube->xml,
	                "<system>\n<systemtreenode Id=\"0\">\n<name>cluster</name>\n<class>machine</class>\n");
	for (guint i = 0; i < nodes->len; i++) {
		const GPtrArray *node = nodes->pdata[i];
		g_string_append_printf(cube->xml, "<systemtreenode Id=\"%u\">\n", i + 1);
		add_escaped(cube->xml, "<name>", ((struct profile_location *)node->pdata[0])->node,
		            "</name>\n<class>node</class>\n");
		define_processes(cube, node, &processes, &columns);
		g_string_append(cube->xml, "</systemtreenode>\n");
	}
	g_string_append(cube->xml, "</systemtreenode>\n<topologies>\n</topologies>\n</system>\n");
}

static void define_all(struct cube *cube)
{
	g_string_append(cube->xml,
	                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\n<cube version=\"4.4\">\n"
	                "<attr key=\"Creator\" value=\"strail\"/>\n<attr key=\"CUBE_CT_AGGR\" value=\"SUM\"/>\n"
	                "<doc>\n<mirrors>\n</mirrors>\n</doc>\n");
	define_metrics(cube);
	define_program(cube);
	define_system(cube);
	g_string_append(cube->xml, "</cube>\n");
	/* CubeLib skips a block too many after a member that fills its last one. The others never do. */
	if (cube->xml->len % TAR_BLOCK_BYTES == 0)
		g_string_append_c(cube->xml, '\n');
}

static void keep_row(const struct profile_row *row, void *context)
{
	struct cube *cube = context;
	for (enum profile_metric metric = 0; metric < PROFILE_METRICS; metric++) {
		struct cell cell = {cube->rows[row->path->index], cube->columns[row->location - location_at(cube, 0)],
		                    row->values[metric]};
		if (cell.value != 0)
			g_array_append_val(cube->cells[metric], cell);
	}
}

static int compare_cells(const void *a, const void *b)
{
	uint32_t left = ((const struct cell *)a)->row, right = ((const struct cell *)b)->row;
	return (left > right) - (left < right);
}

static GArray *list_rows(const struct cube *cube, const struct cubex_metric *metric)
{
	GArray *rows = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	for (uint32_t row = 0; row < cube->profile->paths->len; row++) {
		const struct profile_path *path = cube->paths[row];
		if (path->values[metric->source] != 0 && profile_gives(cube->profile, path->function, metric->source) &&
		    (!metric->kind || profile_is_kind(path->function, metric->kind)))
			g_array_append_val(rows, row);
	}
	return rows;
}

static void write_index(struct tar *tar, guint id, const GArray *rows)
{
	const struct __attribute__((packed)) {
		char marker[11];
		uint32_t byte_order;
		uint16_t version;
		uint8_t is_sparse;
		uint32_t count;
	} header = {{"CUBEX.INDEX"}, 1, 0, 1, rows->len};
	g_autofree char *name = g_strdup_printf("%u.index", id);
	tar_begin(tar, name, sizeof(header) + sizeof(uint32_t) * rows->len);
	tar_write(tar, &header, sizeof(header));
	tar_write(tar, rows->data, sizeof(uint32_t) * rows->len);
}

static uint64_t data_bytes(const struct cube *cube, const GArray *rows)
{
	return strlen(DATA_MARKER) + sizeof(uint64_t) * rows->len * cube->profile->locations->len;
}

static void write_data(const struct cube *cube, struct tar *tar, guint id, const GArray *rows)
{
	const struct cubex_metric *metric = metric_at(cube, (int)id);
	const GArray *cells = cube->cells[metric->source];
	guint columns = cube->profile->locations->len;
	g_autofree union value {
		double seconds;
		uint64_t count;
	} *values = g_new(union value, columns);
	g_autofree char *name = g_strdup_printf("%u.data", id);
	tar_begin(tar, name, data_bytes(cube, rows));
	tar_write(tar, DATA_MARKER, strlen(DATA_MARKER));
	for (guint i = 0, next = 0; i < rows->len; i++) {
		uint32_t row = g_array_index(rows, uint32_t, i);
		memset(values, 0, sizeof(*values) * columns);
		for (; next < cells->len && g_array_index(cells, struct cell, next).row <= row; next++) {
			const struct cell *cell = &g_array_index(cells, struct cell, next);
			if (cell->row == row)
				values[cell->column] = is_count(metric) ? (union value){.count = llround(cell->value)}
				                                        : (union value){.seconds = cell->value};
		}
		tar_write(tar, values, sizeof(*values) * columns);
	}
}

static gboolean check_size(const struct cube *cube, GError **error)
{
	for (int id = 0; id < (int)cube->metrics->len; id++) {
		g_autoptr(GArray) rows = list_rows(cube, metric_at(cube, id));
		if (data_bytes(cube, rows) > TAR_PLAIN_MEMBER_BYTES)
			return fail(error,
			            "%u call paths on %u threads pass the 8 GiB that a metric can have in a Cube file. "
			            "Choose some ranks with --ranks",
			            rows->len, cube->profile->locations->len);
	}
	return TRUE;
}

static gboolean write_members(struct cube *cube, FILE *out, GError **error)
{
	for (enum profile_metric metric = 0; metric < PROFILE_METRICS; metric++)
		g_array_sort(cube->cells[metric], compare_cells);
	struct tar *tar = tar_open(out, TAR_PLAIN);
	for (guint id = 0; id < cube->metrics->len; id++) {
		g_autoptr(GArray) rows = list_rows(cube, metric_at(cube, (int)id));
		if (!rows->len)
			continue;
		write_data(cube, tar, id, rows);
		write_index(tar, id, rows);
	}
	tar_add_text(tar, "anchor.xml", cube->xml->str);
	return tar_close(tar, error);
}

gboolean cubex_write(FILE *out, const struct export_profile *source, GError **error)
{
	const struct profile *profile = source->profile;
	if (!profile->paths->len || !profile->locations->len)
		return fail(error, "%s has no calls here, and a Cube file cannot be empty", source->run);
	g_autoptr(GArray) metrics = cubex_metrics_list(profile);
	g_autofree const struct profile_path **paths = g_new(const struct profile_path *, profile->paths->len);
	g_autofree uint32_t *rows = g_new(uint32_t, profile->paths->len);
	g_autofree uint32_t *columns = g_new(uint32_t, profile->locations->len);
	g_autoptr(GString) xml = g_string_new(NULL);
	struct cube cube = {profile, metrics, paths, rows, columns, .xml = xml};
	for (enum profile_metric metric = 0; metric < PROFILE_METRICS; metric++)
		cube.cells[metric] = g_array_new(FALSE, FALSE, sizeof(struct cell));
	order_paths(&cube);
	define_all(&cube);
	gboolean written = check_size(&cube, error) &&
	                   profile_read_rows(profile, source->file, keep_row, &cube, error) &&
	                   write_members(&cube, out, error);
	for (enum profile_metric metric = 0; metric < PROFILE_METRICS; metric++)
		g_array_unref(cube.cells[metric]);
	return written;
}
