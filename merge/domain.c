#include "merge/domain.h"

const struct domain *const domains[DOMAIN_COUNT] = {&rma_domain, &threads_domain, &io_domain, &counters_domain,
                                                    &functions_domain};

void domain_insert(const struct run_outputs *outputs, sqlite3_stmt *statement)
{
	if (sqlite3_step(statement) != SQLITE_DONE)
		run_record_lose(outputs->record, "rows of the profile are missing: %s",
		                sqlite3_errmsg(outputs->profile));
	sqlite3_reset(statement);
}
