/* The whole pages of an Ogg file, from any place on. Damage and other bytes are passed over. */
#ifndef STREAMD_ASSETS_SOUND_OGG_PAGES_H
#define STREAMD_ASSETS_SOUND_OGG_PAGES_H

#include "daemon/assets/sound/sound.h"

#include <ogg/ogg.h>

/* Far beyond any sound, and low enough for sums of positions not to overflow. */
#define MAX_GRANULE (INT64_C(1) << 60)

/* Zeroed but for the span, it is ready for pages_go_to. */
typedef struct pages {
    span_t span;
    ogg_sync_state sync;
    ogg_page page;
    uint64_t page_start, page_end; /* in the file */
} pages_t;

void pages_go_to(pages_t *pages, uint64_t offset);
bool pages_next(pages_t *pages);
void pages_free(pages_t *pages);

/* A page's granule is its stream's position after the last packet that ends on it. Negative if it
 * has none, or the page is of another stream. */
static inline int64_t pages_granule(const pages_t *pages, int serial)
{
    int64_t granule = ogg_page_granulepos(&pages->page);
    return ogg_page_serialno(&pages->page) == serial && granule <= MAX_GRANULE ? granule : -1;
}

/* Goes on to the next page with a granule and returns that, or -1 if none starts before `limit`. */
int64_t pages_next_granule(pages_t *pages, int serial, uint64_t limit);

#endif
