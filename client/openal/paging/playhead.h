/* Follows one OpenAL source through a paged buffer, and fills the pages ahead of it from a streamd
 * cursor. It only queries the source, so whoever owns that may do anything with it. One thread at
 * a time, on which the source's context is current. */
#ifndef STREAMD_CLIENT_OPENAL_PLAYHEAD_H
#define STREAMD_CLIENT_OPENAL_PLAYHEAD_H

#include "client/openal/paging/paged.h"

#include <streamd/streamd.h>

#include <AL/al.h>

typedef struct source_queries {
    LPALGETSOURCEI source_integer;
    LPALGETSOURCEFV source_floats;
    LPALGETLISTENERFV listener_floats;
    LPALGETFLOAT global_float;
} source_queries_t;

typedef struct playhead {
    const source_queries_t *al;
    ALuint source;
    paged_t *paged;
    float max_doppler;    /* the most that motion is expected to raise the pitch by */
    size_t scratch_bytes; /* what the caller lends for one copy: at least four pages */
    uint64_t content;     /* as in streamd_info, if the pages must all come from one; or zero */

    streamd_handle cursor;
    ALint state;
    size_t position;
    bool looping;
    float speed;  /* the highest so far, and at least 1, since the mixer may lag behind a change */
    size_t ready; /* frames from `position` to the first missing one; SIZE_MAX if none is near */
    /* Frames that are there, in a page that is still missing. The heap need never have a whole page
     * of a sound at once: a cursor is promised two blocks, and a page can be 64 KiB. */
    range_t begun;
    size_t begun_releases; /* the buffer's, when those were written */
} playhead_t;

/* Reads the source's state. Unless it is playing or paused, the position stays. */
void playhead_look(playhead_t *head);

/* Looks, and returns whether the mixer has run into a missing page since `elapsed_us` ago. */
bool playhead_advance(playhead_t *head, int64_t elapsed_us);

/* The most frames that the source can consume in `us`. */
size_t playhead_frames_in(const playhead_t *head, int64_t us);

/* Wants the next `frames`, and returns the first gap among them, in playing order. Sets `ready`. */
range_t playhead_next_gap(playhead_t *head, size_t frames);

/* Opens the cursor at the first frame that is missing. Returns as streamd_open_cursor does. */
streamd_status playhead_open(playhead_t *head, streamd_client *client, const streamd_use *use);
void playhead_close(playhead_t *head, streamd_client *client);

/* Fills what the heap has of the next `frames`, and adds its size to `copied_bytes`. Returns OK if
 * that was all, and otherwise the cursor's status. */
streamd_status playhead_feed(playhead_t *head, streamd_client *client, size_t frames, void *scratch,
                             size_t *copied_bytes);

#endif
