/* Writes the heads file anew when the cache has changed, a slice at a time. A record that is still
 * good is copied from the old file, so only a new sound costs a seek. */
#ifndef STREAMD_ASSETS_HEADS_UPDATE_H
#define STREAMD_ASSETS_HEADS_UPDATE_H

#include "daemon/assets/assets.h"

typedef struct heads_update heads_update_t;

typedef enum heads_state {
    HEADS_CURRENT,   /* or there is no cache that could take it */
    HEADS_UNDER_WAY, /* call again */
    HEADS_PUT_OFF    /* it was written lately; call again in a while */
} heads_state_t;

/* Destroy it before the assets. NULL is allowed. */
heads_update_t *heads_update_create(assets_t *assets);
void heads_update_destroy(heads_update_t *update);

/* Works for about 20 ms. With `at_once`, nothing is put off. Any thread; calls take turns. Blocks.
 */
heads_state_t heads_update_step(heads_update_t *update, bool at_once);

#endif
