/* Playing through a callback buffer: OpenAL's mixer reads the cursor itself, as it needs frames. */
#ifndef STREAMD_CLIENT_OPENAL_CALLBACK_H
#define STREAMD_CLIENT_OPENAL_CALLBACK_H

#include "client/openal/feed.h"

/* Starts a WAITING feed or checks a PLAYING one, and returns the voice's status. */
streamd_status callback_play(feed_t *feed);

#endif
