/* Turns each location's nodes and tallies into values of paths. Samples divide a node's values among functions. */
#pragma once

#include "analyze/result.h"
#include "analyze/result_tallies.h"

#define METRIC_BITS 5

struct valuation *valuation_new(struct result *result);
void valuation_free(struct valuation *valuation);

/*
 * Takes the locations in their order. Adds parts of values, whose keys are a path above METRIC_BITS of metric, and the
 * rows of delays. It sums up the result's lines and sizes, and may add paths.
 */
void valuation_add(struct valuation *valuation, uint32_t location, struct tallies tallies, struct keyed_list *values,
                   struct bulk_rows *delays);
