/* Sizes that follow from the device's speed: how a content is cut into blocks, and how far ahead of
 * a cursor is loaded. A sound or a paged content streams; anything else is one block. */
#ifndef STREAMD_CORE_PACING_H
#define STREAMD_CORE_PACING_H

#include "daemon/core/scheduler/state.h"

/* How long the head of a sound should play. */
double pacing_head_us(const scheduler_t *scheduler, const asset_t *asset);

/* How an asset would be cut now. */
layout_t pacing_cut(const scheduler_t *scheduler, const asset_t *asset, layout_t layout,
                    uint32_t byte_rate, bool paged);

/* Cuts and publishes a content, unless it has an entry. */
bool pacing_publish(scheduler_t *scheduler, content_t *content);

/* Asks the host where an admitted cursor is now. */
cursor_path_t pacing_path(const scheduler_t *scheduler, const hold_t *cursor);

/* For storage_events_t. */
const cursor_path_t *pacing_all_paths(scheduler_t *scheduler, const content_t *content);

#endif
