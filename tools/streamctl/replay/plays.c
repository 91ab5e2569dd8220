#include "tools/streamctl/replay/plays.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/assets/assets.h"

#include <math.h>
#include <stdlib.h>

#define POLL_US 1000

/* As a mixer does, a play reads just enough to outlast a frame that comes late. */
#define READ_AHEAD_US (1.5 * REPLAY_FRAME_US)

/* A load that never ends must not keep the replay from ending. */
#define GIVE_UP_US 30000000

typedef enum play_phase {
    PLAY_OPENING,
    PLAY_READING,
    PLAY_HOLDING, /* needs no more bytes, and ends at the deadline */
    PLAY_OVER
} play_phase_t;

typedef struct play {
    const trace_event_t *event;
    streamd_handle handle;
    play_phase_t phase;
    bool is_reference;
    bool too_large; /* for the reference that it began as */
    bool waiting;   /* the last look found too few bytes */
    bool late;
    bool unjudged;
    double deadline_us;
    double frames_per_us;
    uint64_t frames_left;
    size_t frame_bytes;
    uint64_t voice; /* in the mixer */
} play_t;

typedef struct known_asset {
    streamd_asset asset; /* zero until it is registered */
    streamd_kind kind;   /* as the trace says, or as it turned out */
    bool missing;
} known_asset_t;

struct plays {
    replay_t *replay;
    known_asset_t *assets; /* by index in the trace */
    play_t *open;
    size_t count;
    size_t capacity;
    uint8_t samples[65536];
};

plays_t *plays_create(replay_t *replay)
{
    plays_t *plays = NEW(plays_t);
    plays->replay = replay;
    plays->assets = NEW_ARRAY(known_asset_t, replay->trace->asset_count);
    replay->score.missing = NEW_ARRAY(const char *, replay->trace->asset_count);
    return plays;
}

static void end_play(plays_t *plays, play_t *play)
{
    replay_t *replay = plays->replay;
    streamd_release(replay->client, play->handle);
    if (play->voice && play->event->duration_us)
        mixer_stop(replay->mixer, play->voice);
    replay->unjudged += play->unjudged && !play->late;
    play->phase = PLAY_OVER;
}

void plays_destroy(plays_t *plays)
{
    for (size_t i = 0; i < plays->count; i++)
        end_play(plays, &plays->open[i]);
    free(plays->open);
    free(plays->assets);
    free(plays);
}

static latency_t latency_of(const trace_event_t *use)
{
    return latency_resolve(&LATENCY_CLASSES_DEFAULT, use->latency.level, use->latency.ms);
}

static void mark_late(plays_t *plays, play_t *play, score_reason_t reason)
{
    if (!play->late)
        score_count_late(&plays->replay->score, reason, latency_of(play->event).level);
    play->late = true;
}

static void end_in_error(plays_t *plays, play_t *play, streamd_status status)
{
    score_t *score = &plays->replay->score;
    known_asset_t *known = &plays->assets[play->event->asset->index];
    bool refused = status == STREAMD_ERROR_NO_ROOM || status == STREAMD_ERROR_TOO_LARGE;
    mark_late(plays, play, refused ? SCORE_REFUSED : SCORE_MISSING);
    if (!refused && !known->missing) {
        known->missing = true;
        score->missing[score->missing_count++] = play->event->asset->text;
    }
    end_play(plays, play);
}

/* `now` was taken before the look, so a play that is called late here certainly is. */
static void found_nothing(plays_t *plays, play_t *play, double now)
{
    play->waiting = true;
    if (now >= play->deadline_us)
        mark_late(plays, play, play->phase == PLAY_OPENING ? SCORE_SLOW : SCORE_DRY);
    if (now >= play->deadline_us + GIVE_UP_US)
        end_play(plays, play);
}

static void found_bytes(play_t *play, double now)
{
    play->unjudged |= play->waiting && now > play->deadline_us + POLL_US;
    play->waiting = false;
}

static streamd_use use_of(const plays_t *plays, const trace_event_t *event)
{
    return (streamd_use){.asset = plays->assets[event->asset->index].asset,
                         .context = {event->context ? event->context->id : 0},
                         .latency = event->latency.level,
                         .latency_ms = event->latency.ms,
                         .box = event->has_box ? &event->box : NULL};
}

static void start_sound(plays_t *plays, play_t *play, const streamd_info *info)
{
    replay_t *replay = plays->replay;
    double duration_us = (double)play->event->duration_us;
    play->frames_left = info->frames;
    if (duration_us > 0)
        play->frames_left = (uint64_t)ceil(duration_us * info->sample_rate / 1e6);
    play->frames_per_us = info->sample_rate * replay->speed / 1e6;
    play->frame_bytes = info->channels * sizeof(int16_t);
    play->phase = PLAY_READING;

    streamd_motion motion = {.speed = (float)replay->speed,
                             .loop = play->frames_left > info->frames};
    if (motion.loop)
        streamd_cursor_steer(replay->client, play->handle, &motion);
    if (replay->mixer)
        play->voice = mixer_play(replay->mixer, play->event, motion.loop);
}

/* For an asset that was taken for no sound, because neither the trace nor its name says so. */
static streamd_status turn_into_cursor(plays_t *plays, play_t *play)
{
    streamd_client *client = plays->replay->client;
    streamd_use use = use_of(plays, play->event);
    streamd_motion motion = {.speed = (float)plays->replay->speed};
    streamd_handle reference = play->handle;
    use.untracked = true;
    play->is_reference = false;
    streamd_status status = streamd_open_cursor(client, &use, &motion, 0, &play->handle);
    streamd_release(client, reference);
    return status;
}

static void look_for_first_bytes(plays_t *plays, play_t *play)
{
    replay_t *replay = plays->replay;
    streamd_info info = {0};
    double now = (double)clock_now_us();
    streamd_status status = streamd_poll(replay->client, play->handle);
    if (status == STREAMD_OK)
        status = streamd_get_info(replay->client, play->handle, &info);
    streamd_kind *kind = &plays->assets[play->event->asset->index].kind;
    if (status == STREAMD_OK)
        *kind = info.kind;
    if (play->is_reference &&
        (status == STREAMD_OK ? *kind == STREAMD_KIND_SOUND
                              : status == STREAMD_ERROR_TOO_LARGE && *kind <= STREAMD_KIND_SOUND)) {
        play->too_large = status == STREAMD_ERROR_TOO_LARGE;
        status = turn_into_cursor(plays, play);
        if (status == STREAMD_OK)
            status = streamd_get_info(replay->client, play->handle, &info);
    }
    if (status == STREAMD_OK && play->too_large && info.kind != STREAMD_KIND_SOUND)
        status = STREAMD_ERROR_TOO_LARGE;
    if (status < 0) {
        end_in_error(plays, play, status);
        return;
    }
    if (status != STREAMD_OK) {
        found_nothing(plays, play, now);
        return;
    }

    found_bytes(play, now);
    play->deadline_us = now;
    if (info.kind == STREAMD_KIND_SOUND) {
        start_sound(plays, play, &info);
        return;
    }
    play->deadline_us += (double)play->event->duration_us / replay->speed;
    play->phase = PLAY_HOLDING;
}

/* Takes only what is there, until the deadline has come: a short read tells the daemon of a gap. */
static streamd_status take_frames(plays_t *plays, const play_t *play, size_t frames, bool overdue,
                                  size_t *got)
{
    streamd_client *client = plays->replay->client;
    size_t most = sizeof plays->samples / play->frame_bytes;
    streamd_status status = streamd_cursor_available(client, play->handle, frames, got);
    if (*got == 0 && overdue && status == STREAMD_PENDING)
        return streamd_cursor_read(client, play->handle, plays->samples, 1, got);

    size_t available = *got;
    for (*got = 0; *got < available;) {
        size_t part = available - *got < most ? available - *got : most;
        streamd_status read =
            streamd_cursor_read(client, play->handle, plays->samples, part, &part);
        *got += part;
        if (read != STREAMD_OK)
            return read;
    }
    return status;
}

static void read_on(plays_t *plays, play_t *play)
{
    double now = (double)clock_now_us();
    double read_up_to = fmax(play->deadline_us, now);
    double wanted = ceil((now + READ_AHEAD_US - read_up_to) * play->frames_per_us);
    if (wanted <= 0)
        return;
    size_t frames = (size_t)fmin(wanted, (double)play->frames_left);
    size_t got = 0;
    streamd_status status = take_frames(plays, play, frames, now >= play->deadline_us, &got);
    if (got > 0) {
        found_bytes(play, now);
        play->deadline_us = read_up_to + (double)got / play->frames_per_us;
        play->frames_left -= got;
    }
    if (status < 0) {
        end_in_error(plays, play, status);
    } else if (status == STREAMD_END || play->frames_left == 0) {
        play->phase = PLAY_HOLDING;
        play->waiting = false;
    } else if (status != STREAMD_OK) {
        found_nothing(plays, play, now);
    }
}

static void serve(plays_t *plays, play_t *play)
{
    if (play->phase == PLAY_OPENING)
        look_for_first_bytes(plays, play);
    if (play->phase == PLAY_READING)
        read_on(plays, play);
    if (play->phase == PLAY_HOLDING && (double)clock_now_us() >= play->deadline_us)
        end_play(plays, play);
}

/* A name is registered only when it is first used, so the daemon learns nothing of the future. */
static streamd_status open_handle(plays_t *plays, play_t *play)
{
    streamd_client *client = plays->replay->client;
    const trace_name_t *name = play->event->asset;
    known_asset_t *known = &plays->assets[name->index];
    if (!known->asset.id) {
        known->kind = name->kind;
        streamd_status status =
            streamd_register_asset(client, name->text, name->kind, &known->asset);
        if (status < 0)
            return status;
    }
    streamd_use use = use_of(plays, play->event);
    streamd_motion motion = {.speed = (float)plays->replay->speed};
    play->is_reference =
        known->kind ? known->kind != STREAMD_KIND_SOUND : !name_has_sound_extension(name->text);
    return play->is_reference ? streamd_acquire(client, &use, &play->handle)
                              : streamd_open_cursor(client, &use, &motion, 0, &play->handle);
}

bool plays_open(plays_t *plays, const trace_event_t *use, failure_t *failure)
{
    replay_t *replay = plays->replay;
    play_t play = {.event = use,
                   .deadline_us = (double)clock_now_us() + 1000.0 * latency_of(use).ms};
    streamd_status status = open_handle(plays, &play);
    if (status == STREAMD_ERROR_TOO_MANY_HANDLES)
        return FAIL(failure, "the trace has more than %zu uses open at once; check its duration_ms",
                    plays->count);
    if (status < 0)
        return FAIL(failure, "cannot use '%s': %s", use->asset->text, streamd_status_text(status));

    replay->score.uses++;
    serve(plays, &play);
    if (play.phase == PLAY_OVER)
        return true;
    RESERVE(plays->open, plays->capacity, plays->count + 1);
    plays->open[plays->count++] = play;
    if (plays->count > replay->peak_plays)
        replay->peak_plays = plays->count;
    return true;
}

int64_t plays_serve(plays_t *plays, bool new_frame)
{
    int64_t next_poll = clock_now_us() + POLL_US;
    int64_t next = INT64_MAX;
    for (size_t i = 0; i < plays->count;) {
        play_t *play = &plays->open[i];
        if (new_frame || play->waiting)
            serve(plays, play);
        if (play->phase == PLAY_OVER) {
            *play = plays->open[--plays->count];
            continue;
        }
        if (play->waiting && next_poll < next)
            next = next_poll;
        if (play->waiting && !play->late && play->deadline_us < (double)next)
            next = (int64_t)ceil(play->deadline_us);
        i++;
    }
    return next;
}

size_t plays_count(const plays_t *plays)
{
    return plays->count;
}

bool plays_any_undecided(const plays_t *plays)
{
    for (size_t i = 0; i < plays->count; i++)
        if (plays->open[i].phase == PLAY_OPENING && !plays->open[i].late)
            return true;
    return false;
}
