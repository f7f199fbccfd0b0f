/* The state of writing analysis.sqlite. */
#pragma once

#include "analyze/bulk_load.h"
#include "analyze/paths.h"
#include "common/database_writer.h"

/* Changes whenever the same trace would give another result, so that a stored one is made anew. */
#define ANALYSIS_VERSION 3

/* Those up to METRIC_TIME are counts, in the order of `enum count`. */
enum metric {
	METRIC_SAMPLES = COUNTS,
	METRIC_TIME,
	METRIC_CRITICAL_PATH,
	METRIC_DELAY_COST,
	METRIC_FIRST_WAIT,
	METRICS = METRIC_FIRST_WAIT + WAIT_KIND_COUNT
};

enum statement {
	INSERT_LOCATION,
	INSERT_FUNCTION,
	INSERT_PATH,
	INSERT_METRIC,
	INSERT_HOT_LINE,
	INSERT_MESSAGE_SIZE,
	INSERT_FACT,
	INSERT_FLAW,
	INSERT_ACTIVITY,
	INSERT_DELAY_LINE,
	INSERT_WORST_WAIT,
	INSERT_LONGEST_CALL,
	STATEMENTS
};

struct result {
	const struct analysis *analysis;
	double unit_s;
	struct index_map sizes, line_samples, line_costs_ns; /* over all locations */
	struct database_writer out;                          /* once the bulk tables are complete */
};

/* The values, delays and traffic. It may add paths, and finds the sums that the next writes. */
void result_write_rows(struct result *result, struct bulk_file *file);
void result_write_sums(struct result *result);
void result_write_flaws(struct result *result);
