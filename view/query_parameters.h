/* A query in progress, and its parameters. A bad one is noted as the refusal, and gives a harmless value. */
#pragma once

#include "view/index.h"
#include "view/query_json.h"

struct query {
	const struct trace *trace;
	const struct view_functions *functions;
	struct index_status status;
	struct index_file *timeline, *overlay, *bands;
	bool digests_all;
	query_parameter parameter;
	void *context;
	GString *out;
	char *refusal;

	int64_t from, to;
	unsigned width;
	bool *ranks, *groups; /* NULL for all */
};

#define REQUIRED INT64_MIN

void query_refuse(struct query *query, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* NULL if it is absent or empty. */
const char *query_text(const struct query *query, const char *key);

int64_t query_number(struct query *query, const char *key, int64_t fallback, int64_t least, int64_t most);
int64_t query_time(struct query *query, const char *key, int64_t fallback);

/* An index into `words`, which end with NULL; the first is the default. */
unsigned query_choice(struct query *query, const char *key, const char *const *words);

/* Returns a flag for each number below `count`, or NULL if the parameter is absent. */
bool *query_set(struct query *query, const char *key, uint32_t count);

static inline bool set_has(const bool *set, uint32_t member)
{
	return !set || set[member];
}

/* Reads `7` or `3-9`, below `count`, and moves past it. */
bool parse_span(const char **text, uint32_t count, uint32_t *first, uint32_t *last);

/* Takes any number, as it may come from a file. */
static inline bool query_shows(const struct query *query, uint64_t location)
{
	return location < query->trace->location_count && set_has(query->ranks, query->trace->locations[location].rank);
}

static inline bool query_shows_all(const struct query *query)
{
	return !query->ranks || !memchr(query->ranks, false, query->trace->process_count);
}

/* Those that the `location` parameter leaves. */
void query_locations(struct query *query, uint32_t *first, uint32_t *end);

int64_t query_length(const struct query *query);

/* Each adds its keys to the open object in query->out, unless it refuses. */
void answer_status(struct query *query);
void answer_definitions(struct query *query);
void answer_timeline(struct query *query);
void answer_summary(struct query *query);
void answer_stack(struct query *query);
void answer_counter(struct query *query);
void answer_functions(struct query *query);
void answer_spread(struct query *query);
void answer_matrix(struct query *query);
void answer_sizes(struct query *query);
void answer_at(struct query *query);
void answer_search(struct query *query);
