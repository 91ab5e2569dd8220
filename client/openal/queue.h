/* Playing through a short queue of buffers, where OpenAL has no callbacks.
 *
 * The queue works ahead of the sound, and only a sound's head may be resident. So it takes whatever
 * is readable, and a shortage is a gap only once the source has really run out. */
#ifndef STREAMD_CLIENT_OPENAL_QUEUE_H
#define STREAMD_CLIENT_OPENAL_QUEUE_H

#include "client/openal/feed.h"

/* Starts a WAITING feed or refills a PLAYING one, and returns the voice's status. */
streamd_status queue_play(feed_t *feed);

#endif
