/* One sound on one of the game's sources, through a queue of buffers, as the player does it. It
 * needs only OpenAL 1.1, and nothing of the system. One thread at a time. */
#ifndef STREAMD_CLIENT_OPENAL_STREAM_H
#define STREAMD_CLIENT_OPENAL_STREAM_H

#include "client/openal/source.h"

typedef struct stream stream_t;

/* Empties the source and opens a cursor. Unless that is an error, it sets `stream`. */
streamd_status stream_open(source_common_t *common, ALuint source, const streamd_use *use,
                           const streamd_motion *motion, uint64_t frame, stream_t **stream);

/* Refills the queue, and starts the source if it stands. */
void stream_tend(stream_t *stream);

/* As of the last tending. It is PENDING or DISCONNECTED unless the queue is full. */
streamd_status stream_status(const stream_t *stream);

streamd_status stream_seek(stream_t *stream, uint64_t frame);

/* False once the game has deleted the source or changed its buffers. */
bool stream_has_source(const stream_t *stream);

/* Frees it, after emptying the source if that still has its buffers. */
void stream_close(stream_t *stream);

#endif
