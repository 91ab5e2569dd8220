/* The report's pre-cache lists. Each takes a run of the planner over all the statistics, so a large
 * game gets only those that were asked for and then those of its most played contexts. */
#ifndef STREAMD_REPORT_LISTS_H
#define STREAMD_REPORT_LISTS_H

#include "daemon/stats/queries.h"
#include "tools/streamctl/report/inventory.h"
#include "tools/streamctl/report/request.h"
#include "tools/streamctl/report/writer.h"

/* Writes the table "entries", and "planned": the indices of the contexts that it covers. */
bool lists_write(writer_t *writer, const report_request_t *request, const context_list_t *contexts,
                 const inventory_t *inventory, failure_t *failure);

#endif
