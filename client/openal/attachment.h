/* One sound on one of the game's sources: a paged buffer, and the playhead that keeps it filled.
 *
 * The game may do anything with the source at any time, so only the game's own calls change it
 * here; tending only queries. A cursor is open only while the source plays, is paused, or lacks
 * frames. One thread at a time, which lends `scratch` for copies. */
#ifndef STREAMD_CLIENT_OPENAL_ATTACHMENT_H
#define STREAMD_CLIENT_OPENAL_ATTACHMENT_H

#include "client/openal/paging/playhead.h"
#include "client/openal/source.h"

typedef struct attachment {
    source_common_t *common;
    streamd_use use; /* its box, if any, is the next field */
    streamd_box box;
    ALuint buffer; /* zero until the sound's format is known */
    bool bound;    /* the source has the buffer */
    bool reported; /* the play that is under way, or else the next one, has been counted as a use */
    bool dry;      /* in a gap that has been counted */
    streamd_status status;
    size_t counted_bytes;
    paged_t paged;
    playhead_t head;
    bool seeking;
    playhead_t target; /* stands where a pending seek is to go */
} attachment_t;

/* Empties the source and opens the use. Unless that is an error, it needs attachment_end. */
streamd_status attachment_begin(attachment_t *attachment, source_common_t *common, ALuint source,
                                const streamd_use *use);

/* Gives the source the buffer, if the sound's start is there. */
streamd_status attachment_bind(attachment_t *attachment, void *scratch);

streamd_status attachment_seek(attachment_t *attachment, uint64_t frame, void *scratch);

/* False once the game has deleted the source or given it another buffer. */
bool attachment_has_source(const attachment_t *attachment);

/* Looks at the source, fills what is ahead of it, and sets `status`. `elapsed_us` is the most that
 * can have been mixed since the last time. */
void attachment_tend(attachment_t *attachment, int64_t elapsed_us, bool sweep, void *scratch);

/* Frees the buffer, after emptying the source if that still has it. */
void attachment_end(attachment_t *attachment);

#endif
