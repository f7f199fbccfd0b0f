/* The master timeline and the summary timeline. */
#include "view/query_marks.h"
#include "view/query_row.h"

#include <math.h>

#define MOST_ROWS 4096
#define MOST_PIXELS (8 << 20)
#define MOST_MARKS 20000

struct rows {
	GArray *locations; /* row after row */
	GArray *ends;      /* of each row in those */
	bool *is_listed;
};

static void end_row(struct rows *rows)
{
	g_array_append_val(rows->ends, rows->locations->len);
}

/* Reads `3`, `3-9` or `3-9/2`, and ends all of its rows but the last. */
static bool parse_part(struct query *query, const char **at, struct rows *rows)
{
	uint32_t first, last, each = UINT32_MAX, same = UINT32_MAX;
	if (!parse_span(at, query->trace->location_count, &first, &last))
		return false;
	if (**at == '/' && (++*at, !parse_span(at, UINT32_MAX, &each, &same) || !each || each != same))
		return false;
	for (uint32_t location = first; location <= last; location++) {
		if (rows->is_listed[location]) {
			query_refuse(query, "rows has location %u twice", location);
			return false;
		}
		if (location > first && (location - first) % each == 0)
			end_row(rows);
		rows->is_listed[location] = true;
		if (query_shows(query, location))
			g_array_append_val(rows->locations, location);
	}
	return true;
}

static void parse_rows(struct query *query, struct rows *rows)
{
	const char *text = query_text(query, "rows") ?: "";
	for (const char *at = text; parse_part(query, &at, rows) && strchr(",_", *at); at++) {
		if (*at != '_')
			end_row(rows);
		if (rows->ends->len > MOST_ROWS || (uint64_t)rows->ends->len * query->width > MOST_PIXELS)
			return query_refuse(query, "ask for at most %d rows and %d pixels", MOST_ROWS, MOST_PIXELS);
		if (!*at)
			return;
	}
	query_refuse(query, "rows must be locations below %u, such as 0,1-4,5-20/4, not \"%.40s\"",
	             query->trace->location_count, text);
}

/* Returns how many of the locations have calls. */
static uint32_t put_row(struct query *query, struct canvas *canvas, struct row row, bool has_lists)
{
	GString *out = query->out;
	g_autoptr(GString) calls = g_string_new(NULL);
	g_autoptr(GString) waits = g_string_new(NULL);
	row.calls = has_lists ? calls : NULL;
	row.waits = has_lists ? waits : NULL;
	uint32_t active = row_paint(query, canvas, &row);
	put_list(out, "calls", calls);
	put_list(out, "waits", waits);
	put_open(out, "groups", '[');
	for (int group = 0; group < GROUP_COUNT; group++)
		canvas_put_plane(canvas, out, NULL, group, active);
	put_close(out, ']');
	canvas_put_plane(canvas, out, "wait", PLANE_WAIT, active);
	canvas_put_plane(canvas, out, "critical", PLANE_CRITICAL, 1);
	return active;
}

static void put_quality(struct query *query, const struct canvas *canvas)
{
	put_boolean(query->out, "overlay", query->overlay);
	put_integer(query->out, "blur", (int64_t)ceil(canvas->blur));
}

static void put_rows(struct query *query, const struct rows *rows, const bool *functions, bool has_critical)
{
	g_auto(Canvas) canvas;
	canvas_init(&canvas, query, rows->locations->len);
	canvas_filter(&canvas, query, functions);
	put_open(query->out, "rows", '[');
	for (guint row = 0, first = 0; row < rows->ends->len; row++) {
		guint end = g_array_index(rows->ends, guint, row);
		put_open(query->out, NULL, '{');
		struct row own = {&g_array_index(rows->locations, uint32_t, first), end - first,
		                  .has_critical = has_critical};
		put_row(query, &canvas, own, own.count == 1);
		put_close(query->out, '}');
		first = end;
	}
	put_close(query->out, ']');
	put_quality(query, &canvas);
}

void answer_timeline(struct query *query)
{
	g_autoptr(GArray) locations = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), 1);
	g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(guint));
	g_autofree bool *is_drawn = g_new0(bool, query->trace->location_count);
	g_autofree bool *functions = query_set(query, "functions", query->functions->count);
	uint32_t messages = query_number(query, "messages", 500, 0, MOST_MARKS);
	uint32_t collectives = query_number(query, "collectives", 500, 0, MOST_MARKS);
	bool has_critical = query_number(query, "critical", 0, 0, 1);
	struct rows rows = {locations, ends, is_drawn};
	parse_rows(query, &rows);
	if (query->refusal)
		return;
	for (uint32_t location = 0; location < query->trace->location_count; location++)
		is_drawn[location] &= query_shows(query, location);
	put_rows(query, &rows, functions, has_critical);
	put_messages(query, is_drawn, messages);
	put_collectives(query, is_drawn, collectives);
}

void answer_summary(struct query *query)
{
	g_autofree bool *functions = query_set(query, "functions", query->functions->count);
	g_autofree uint32_t *locations = g_new(uint32_t, query->trace->location_count);
	uint32_t count = 0;
	if (query->refusal)
		return;
	for (uint32_t location = 0; location < query->trace->location_count; location++)
		if (query_shows(query, location))
			locations[count++] = location;
	g_auto(Canvas) canvas;
	canvas_init(&canvas, query, count);
	canvas_filter(&canvas, query, functions);
	put_integer(query->out, "locations", put_row(query, &canvas, (struct row){locations, .count = count}, false));
	put_quality(query, &canvas);
}
