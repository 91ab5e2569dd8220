/* The heap as a bar, a column to each cell of the snapshot's map. */
#ifndef STREAMD_STREAMCTL_TOP_HEAP_MAP_H
#define STREAMD_STREAMCTL_TOP_HEAP_MAP_H

#include "tools/streamctl/top/page.h"

#include <jansson.h>

/* Takes three rows: the bar, the marks of moves and pins, and the legend. */
void heap_map_draw(page_t *page, const json_t *snapshot);

#endif
