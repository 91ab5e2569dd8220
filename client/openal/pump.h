/* Drives a feed: takes a cursor, waits for its bytes, plays, and finishes. The pump never calls
 * alGetError, which would swallow the game's errors. */
#ifndef STREAMD_CLIENT_OPENAL_PUMP_H
#define STREAMD_CLIENT_OPENAL_PUMP_H

#include "client/openal/feed.h"

/* In rising order of urgency. */
typedef enum feed_need {
    FEED_NEEDS_NOTHING,
    FEED_NEEDS_REFILL,
    FEED_NEEDS_DAEMON,
    FEED_NEEDS_BYTES
} feed_need_t;

/* A feed that plays and had its bytes is left alone unless `thorough`. */
feed_need_t feed_pump(feed_t *feed, bool thorough);

#endif
