#include "view/query_parameters.h"

#define MOST_WIDTH 8192

enum scope {
	WHOLE,
	IN_RANGE,
	IN_PIXELS,
};

static const struct query_kind {
	const char *name;
	void (*answer)(struct query *query);
	enum index_level level;
	enum scope scope;
} kinds[] = {
        {"status", answer_status, INDEX_DEFINITIONS, WHOLE},
        {"definitions", answer_definitions, INDEX_DEFINITIONS, WHOLE},
        {"timeline", answer_timeline, INDEX_TIMELINE, IN_PIXELS},
        {"summary", answer_summary, INDEX_TIMELINE, IN_PIXELS},
        {"stack", answer_stack, INDEX_TIMELINE, IN_PIXELS},
        {"counter", answer_counter, INDEX_TIMELINE, IN_PIXELS},
        {"functions", answer_functions, INDEX_TIMELINE, IN_RANGE},
        {"spread", answer_spread, INDEX_TIMELINE, IN_RANGE},
        {"matrix", answer_matrix, INDEX_OVERLAY, IN_RANGE},
        {"sizes", answer_sizes, INDEX_OVERLAY, IN_RANGE},
        {"at", answer_at, INDEX_TIMELINE, WHOLE},
        {"search", answer_search, INDEX_TIMELINE, WHOLE},
};

static void take_scope(struct query *query, enum scope scope)
{
	query->ranks = query_set(query, "ranks", query->trace->process_count);
	if (scope == WHOLE)
		return;
	query->groups = query_set(query, "groups", GROUP_COUNT);
	query->from = query_time(query, "from", 0);
	query->to = query_time(query, "to", MAX(query_length(query), query->from + 1));
	if (query->to <= query->from)
		query_refuse(query, "to must be later than from");
	put_integer(query->out, "from", query->from);
	put_integer(query->out, "to", query->to);
	if (scope == IN_RANGE)
		return;
	query->width = query_number(query, "width", 1000, 1, MOST_WIDTH);
	put_integer(query->out, "width", query->width);
}

static enum query_outcome run(struct query *query, const char *name)
{
	for (const struct query_kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++) {
		if (strcmp(kind->name, name) != 0)
			continue;
		if (query->status.level < kind->level) {
			query_refuse(query, "%s", query->status.error ?: "the trace is still being indexed");
			return QUERY_NOT_READY;
		}
		take_scope(query, kind->scope);
		if (!query->refusal)
			kind->answer(query);
		return query->refusal ? QUERY_REFUSED : QUERY_ANSWERED;
	}
	query_refuse(query, "there is no query \"%.40s\"", name);
	return QUERY_UNKNOWN;
}

enum query_outcome query_answer(struct view_index *index, const char *name, query_parameter parameter, void *context,
                                GBytes **answer)
{
	g_mutex_lock(&index->lock);
	struct query query = {
	        .trace = index->trace,
	        .functions = &index->functions,
	        .status = index->status,
	        .timeline = index_file_ref(index->timeline),
	        .overlay = index_file_ref(index->overlay),
	        .bands = index_file_ref(index->bands),
	        .digests_all = index->digests_all,
	        .parameter = parameter,
	        .context = context,
	        .out = g_string_new("{"),
	};
	g_mutex_unlock(&index->lock);
	enum query_outcome outcome = run(&query, name);
	if (query.refusal)
		put_text(g_string_truncate(query.out, 1), "error", query.refusal);
	put_close(query.out, '}');
	*answer = g_string_free_to_bytes(query.out);
	g_free(query.refusal);
	g_free(query.ranks);
	g_free(query.groups);
	index_file_unref(query.timeline);
	index_file_unref(query.overlay);
	index_file_unref(query.bands);
	return outcome;
}
