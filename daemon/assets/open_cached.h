/* Opening a source from the cache. A cached copy is used only if it was made from the file's
 * present content. Both calls fill in opening->source if they return true, and block. */
#ifndef STREAMD_ASSETS_OPEN_CACHED_H
#define STREAMD_ASSETS_OPEN_CACHED_H

#include "daemon/assets/opening.h"

bool open_cached(opening_t *opening);

/* From the heads file alone. A loose file with a new stamp would have to be read through, which is
 * the usual open's work. */
bool open_from_heads(opening_t *opening);

#endif
