/* A filter file, and its judgement of a function. */
#include "common/filter.h"
#include "tests/fuzz/target.h"

#include <glib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct filter_fault fault = {0};
	struct filter *filter = filter_parse((const char *)data, size, &fault);
	g_assert_true(filter || *fault.text);
	if (!filter)
		return 0;
	filter_judge(filter,
	             &(struct filter_subject){{"solve", "mesh::solve(int)"}, "_ZN4mesh5solveEi", "/src/mesh.cc"});
	filter_judge(filter, &(struct filter_subject){0});
	filter_free(filter);
	return 0;
}
