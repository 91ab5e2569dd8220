#include "client/cursor.h"

#include "base/clock.h"
#include "schema/sized.h"

#define MAX_SPEED 1024.0F

static uint64_t position_word(uint64_t state, uint64_t frame)
{
    return state >> HOLD_GENERATION_SHIFT << 48 | (frame < POSITION_MASK ? frame : POSITION_MASK);
}

static bool set_motion(region_hold_t *hold, const streamd_motion *motion)
{
    streamd_motion wanted;
    sized_take(&wanted, sizeof wanted, motion, SIZE_THROUGH(streamd_motion, unpaced));
    if (!(wanted.speed >= 0 && wanted.speed <= MAX_SPEED))
        return false;
    POKE(hold->speed, wanted.speed > 0 ? wanted.speed : 1);
    POKE(hold->loop_start, wanted.loop_start);
    POKE(hold->loop_end, wanted.loop_end);
    POKE(hold->motion, (wanted.loop ? MOTION_LOOP : 0U) | (wanted.unpaced ? MOTION_UNPACED : 0U));
    return true;
}

bool cursor_start(streamd_client *client, uint32_t index, uint64_t state,
                  const streamd_motion *motion, uint64_t frame)
{
    region_hold_t *hold = &client->region.holds[index];
    POKE(hold->position, position_word(state, frame));
    POKE(hold->dry_runs, 0);
    POKE(client->holds[index].playing, false);
    return set_motion(hold, motion);
}

static streamd_status cursor_open_view(streamd_client *client, streamd_handle cursor, view_t *view)
{
    if (!view_open(client, cursor, view))
        return STREAMD_ERROR_STALE_HANDLE;
    return view->state & HOLD_CURSOR ? STREAMD_OK : STREAMD_ERROR_ARGUMENT;
}

/* Fills `bytes` with copies of the lap that lies just before `out`. */
static void repeat_lap(uint8_t *out, size_t lap_bytes, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += lap_bytes)
        memcpy(out + at, out - lap_bytes, bytes - at < lap_bytes ? bytes - at : lap_bytes);
}

/* Goes up to `frames` from `*frame` in playing order, copying if `out` is set. Returns OK, END or
 * PENDING. */
static streamd_status travel(const view_t *view, uint64_t *frame, uint8_t *out, size_t frames,
                             size_t *done, codec_state_t *decoder)
{
    size_t size = view->layout.frame_bytes;
    uint64_t loop_start = PEEK(view->hold->loop_start);
    uint64_t loop_end = PEEK(view->hold->loop_end);
    bool loops = (PEEK(view->hold->motion) & MOTION_LOOP) &&
                 loop_resolve(&view->facts, &loop_start, &loop_end) && *frame <= loop_end;
    uint64_t end = loops ? loop_end : layout_frames(&view->layout);
    uint64_t lap = loops ? loop_end - loop_start : 0;
    for (*done = 0;;) {
        if (loops && *frame == end)
            *frame = loop_start;
        if (*done == frames)
            return STREAMD_OK;
        if (*frame >= end)
            return STREAMD_END;
        if (lap && *frame == loop_start && *done >= lap) {
            /* A whole lap has just been read, and repeating it is cheaper than decoding it. */
            if (out)
                repeat_lap(out + *done * size, (size_t)lap * size, (frames - *done) * size);
            *frame += (frames - *done) % lap;
            *done = frames;
            continue;
        }
        size_t wanted = frames - *done < end - *frame ? frames - *done : (size_t)(end - *frame);
        uint8_t *to = out ? out + *done * size : NULL;
        size_t got = view_copy(view, *frame * size, to, wanted * size, decoder) / size;
        *frame += got;
        *done += got;
        if (got < wanted)
            return STREAMD_PENDING;
    }
}

/* The daemon cannot tell from the time where an unpaced cursor is, so it has to look. */
static void announce_progress(streamd_client *client, const view_t *view)
{
    atomic_fetch_add(&view->hold->changes, 1);
    client_ring(client);
}

/* Keeps the daemon up with a cursor that has just been read. Only a sound has a pace. */
static void after_read(streamd_client *client, const view_t *view, streamd_status status,
                       uint64_t from_frame, uint64_t to_frame, size_t got)
{
    bool paced = view->facts.sample_rate && !(PEEK(view->hold->motion) & MOTION_UNPACED);
    if (status == STREAMD_PENDING) {
        if (!got && !PEEK(view->own->playing))
            return; /* still waiting for what the daemon knows about */
        POKE(view->own->playing, false);
        if (paced)
            atomic_fetch_add(&view->hold->dry_runs, 1);
        announce_progress(client, view);
    } else if (got) {
        POKE(view->own->playing, true);
        uint64_t size = view->layout.frame_bytes;
        if (!paced && !(view->entry_state & ENTRY_WHOLE) &&
            block_at(&view->layout, from_frame * size) != block_at(&view->layout, to_frame * size))
            announce_progress(client, view);
    }
}

static streamd_status cursor_travel(streamd_client *client, streamd_handle cursor, void *buffer,
                                    size_t frames, size_t *got, bool advance)
{
    size_t ignored;
    got = got ? got : &ignored;
    view_t view;
    for (;;) {
        *got = 0;
        streamd_status status = cursor_open_view(client, cursor, &view);
        if (status != STREAMD_OK || (status = view_bind(client, &view)) != STREAMD_OK)
            return status;
        uint64_t word = atomic_load(&view.hold->position);
        uint64_t from = word & POSITION_MASK;
        uint64_t to = from;
        saved_decoder_t *saved = &client->decoders[view.index];
        codec_state_t *decoder =
            buffer && view_is_compact(&view) ? decoder_borrow(saved, view.binding) : NULL;
        status = travel(&view, &to, buffer, frames, got, decoder);
        if (decoder)
            decoder_return(saved);
        if (word != position_word(view.state, from) ||
            (status == STREAMD_PENDING && view_was_rebound(&view)))
            continue;
        if (advance) {
            if (*got && !view_commit(client, &view, view.facts.stamp))
                continue;
            if (!atomic_compare_exchange_strong(&view.hold->position, &word,
                                                position_word(view.state, to)))
                continue; /* another thread sought */
            after_read(client, &view, status, from, to, *got);
        }
        if (status != STREAMD_PENDING)
            return status;
        /* An error waits until the frames before it have been taken. */
        return *got ? client_waiting_status(client) : view_waiting_status(client, &view);
    }
}

streamd_status streamd_cursor_read(streamd_client *client, streamd_handle cursor, void *buffer,
                                   size_t frames, size_t *got)
{
    return cursor_travel(client, cursor, buffer, frames, got, true);
}

streamd_status streamd_cursor_available(streamd_client *client, streamd_handle cursor,
                                        size_t frames, size_t *available)
{
    return cursor_travel(client, cursor, NULL, frames, available, false);
}

/* Tells the daemon that a cursor has sought or changed its motion, unless the whole asset is there
 * anyway. */
static void announce_change(streamd_client *client, view_t *view)
{
    atomic_fetch_add(&view->hold->changes, 1);
    if (view_bind(client, view) != STREAMD_OK || !(view->entry_state & ENTRY_WHOLE))
        client_ring(client);
}

streamd_status streamd_cursor_seek(streamd_client *client, streamd_handle cursor, uint64_t frame)
{
    view_t view;
    streamd_status status = cursor_open_view(client, cursor, &view);
    if (status != STREAMD_OK)
        return status;
    uint64_t word = atomic_load(&view.hold->position);
    do {
        if (word != position_word(view.state, word & POSITION_MASK))
            return STREAMD_ERROR_STALE_HANDLE;
    } while (!atomic_compare_exchange_weak(&view.hold->position, &word,
                                           position_word(view.state, frame)));
    POKE(view.own->playing, false);
    bool ready = view_bind(client, &view) == STREAMD_OK && view_has_frame(&view, frame);
    POKE(view.hold->waiting_since_us, ready ? 0 : clock_now_us());
    announce_change(client, &view);
    return STREAMD_OK;
}

streamd_status streamd_cursor_tell(streamd_client *client, streamd_handle cursor, uint64_t *frame)
{
    view_t view;
    streamd_status status =
        frame ? cursor_open_view(client, cursor, &view) : STREAMD_ERROR_ARGUMENT;
    if (status != STREAMD_OK)
        return status;
    *frame = atomic_load(&view.hold->position) & POSITION_MASK;
    return view_is_live(client, &view) ? STREAMD_OK : STREAMD_ERROR_STALE_HANDLE;
}

streamd_status streamd_cursor_steer(streamd_client *client, streamd_handle cursor,
                                    const streamd_motion *motion)
{
    view_t view;
    streamd_status status = cursor_open_view(client, cursor, &view);
    if (status != STREAMD_OK)
        return status;
    if (!set_motion(view.hold, motion))
        return STREAMD_ERROR_ARGUMENT;
    announce_change(client, &view);
    return STREAMD_OK;
}
