/* The master timeline and the summary timeline. */
#include "view/query_marks.h"
#include "view/query_row.h"
#include "view/team.h"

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

static void put_quality(struct query *query, double blur)
{
	put_boolean(query->out, "overlay", query->overlay);
	put_integer(query->out, "blur", (int64_t)ceil(blur));
}

/* Its items are the rows, and then these. */
enum {
	ITEM_COLLECTIVES,
	ITEM_MESSAGES,
	MARK_ITEMS
};

struct timeline {
	struct query *query;
	const struct rows *rows;
	bool has_critical;
	uint32_t most_messages, most_collectives;
	struct canvas blank; /* the caller's, before it paints */
	struct canvas canvases[TEAM_MEMBERS];
	GString **parts; /* of the items that did not go straight to the answer */
};

static void put_item(unsigned item, unsigned member, void *context)
{
	struct timeline *timeline = context;
	const struct rows *rows = timeline->rows;
	struct query query = *timeline->query;
	if (member || item >= rows->ends->len)
		query.out = timeline->parts[item] = g_string_new(NULL);
	if (item == rows->ends->len + ITEM_MESSAGES)
		return put_messages(&query, rows->is_listed, timeline->most_messages);
	if (item == rows->ends->len + ITEM_COLLECTIVES)
		return put_collectives(&query, rows->is_listed, timeline->most_collectives);
	struct canvas *canvas = &timeline->canvases[member];
	if (!canvas->slopes)
		canvas_init_like(canvas, &timeline->blank);
	guint first = item ? g_array_index(rows->ends, guint, item - 1) : 0;
	struct row row = {&g_array_index(rows->locations, uint32_t, first),
	                  g_array_index(rows->ends, guint, item) - first, .has_critical = timeline->has_critical};
	put_open(query.out, NULL, '{');
	put_row(&query, canvas, row, row.count == 1);
	put_close(query.out, '}');
}

static void put_parts(GString *out, GString **parts, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		g_autoptr(GString) part = parts[i];
		if (part)
			put_part(out, part);
	}
}

static void put_timeline(struct timeline *timeline, const bool *functions)
{
	struct query *query = timeline->query;
	unsigned rows = timeline->rows->ends->len;
	g_autofree GString **parts = timeline->parts = g_new0(GString *, rows + MARK_ITEMS);
	canvas_init(timeline->canvases, query, timeline->rows->locations->len);
	canvas_filter(timeline->canvases, query, functions);
	timeline->blank = timeline->canvases[0];
	put_open(query->out, "rows", '[');
	team_run(rows + MARK_ITEMS, put_item, timeline);
	put_parts(query->out, parts, rows);
	put_close(query->out, ']');
	put_parts(query->out, parts + rows, MARK_ITEMS);
	double blur = 0;
	for (unsigned member = 0; member < TEAM_MEMBERS; member++) {
		blur = MAX(blur, timeline->canvases[member].blur);
		canvas_clear(&timeline->canvases[member]);
	}
	put_quality(query, blur);
}

void answer_timeline(struct query *query)
{
	g_autoptr(GArray) locations = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), 1);
	g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(guint));
	g_autofree bool *is_drawn = g_new0(bool, query->trace->location_count);
	g_autofree bool *functions = query_set(query, "functions", query->functions->count);
	struct rows rows = {locations, ends, is_drawn};
	struct timeline timeline = {
	        query,
	        &rows,
	        .has_critical = query_number(query, "critical", 0, 0, 1),
	        .most_messages = query_number(query, "messages", 500, 0, MOST_MARKS),
	        .most_collectives = query_number(query, "collectives", 500, 0, MOST_MARKS),
	};
	parse_rows(query, &rows);
	if (query->refusal)
		return;
	for (uint32_t location = 0; location < query->trace->location_count; location++)
		is_drawn[location] &= query_shows(query, location);
	put_timeline(&timeline, functions);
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
	put_quality(query, canvas.blur);
}
