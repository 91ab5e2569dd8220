/* How much each compact sound suffers, as its cache file records. Nothing is decoded or written. */
#ifndef STREAMD_REPORT_LOSSES_H
#define STREAMD_REPORT_LOSSES_H

#include "tools/streamctl/report/inventory.h"
#include "tools/streamctl/report/writer.h"

/* Writes the table "losses", and "asksForCompact": whether a setting or a rule does. */
void losses_write(writer_t *writer, const scenario_t *scenario, const inventory_t *inventory);

#endif
