/* The game's side of a voice: choosing one, and controlling it through its handle.
 *
 * A source's properties are set here, and never by the pump, so that nothing overwrites what the
 * game sets right after a play. Values are checked first, to leave OpenAL's error state alone. */
#include "client/openal/player.h"

#include "schema/sized.h"

#include <float.h>
#include <math.h>

#define MAX_PITCH 10

static streamd_status status_of(const voice_t *voice)
{
    if (voice->id == 0)
        return STREAMD_ERROR_STALE_HANDLE;
    if (atomic_load(&voice->feed.status_cursor) != voice->cursor.id)
        return voice->opened;
    return atomic_load(&voice->feed.status);
}

static bool is_busy(const voice_t *voice)
{
    return !status_is_over(status_of(voice));
}

static uint32_t count_busy(const streamd_player *player)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < player->voice_count; i++)
        count += is_busy(&player->voices[i]);
    return count;
}

streamd_status streamd_player_get_counters(streamd_player *player,
                                           streamd_player_counters *counters)
{
    if (!player || !counters)
        return STREAMD_ERROR_ARGUMENT;
    pthread_mutex_lock(&player->lock);
    streamd_player_counters now = {
        .max_voices = player->voice_count,
        .voices = count_busy(player),
        .peak_voices = player->peak_voices,
        .stolen = player->stolen,
        .refused = player->refused,
        .failed = atomic_load(&player->common.failed),
        .dry = atomic_load(&player->common.dry),
        .memory_bytes = atomic_load(&player->common.memory_bytes),
        .callbacks = player->common.set_callback != NULL,
    };
    pthread_mutex_unlock(&player->lock);
    sized_give(counters, &now, sizeof now, SIZE_THROUGH(streamd_player_counters, callbacks));
    return STREAMD_OK;
}

static bool matters_less(const voice_t *a, const voice_t *b)
{
    if (a->priority != b->priority)
        return a->priority < b->priority;
    if (a->feed.loop != b->feed.loop)
        return b->feed.loop;
    return a->id < b->id;
}

/* The first free voice, so that those never needed keep empty queues. */
static voice_t *choose_voice(streamd_player *player, int32_t priority)
{
    voice_t *least = &player->voices[0];
    for (uint32_t i = 0; i < player->voice_count; i++) {
        voice_t *voice = &player->voices[i];
        if (!is_busy(voice))
            return voice;
        if (matters_less(voice, least))
            least = voice;
    }
    return least->priority <= priority ? least : NULL;
}

/* Silences the source at once, or its sound would be heard at the next one's gain and place. */
static void stop(voice_t *voice)
{
    feed_order(&voice->feed, FEED_STOP);
    alSourceStop(voice->feed.source);
    voice->id = 0;
}

static void reset_source(ALuint source)
{
    static const struct {
        ALenum property;
        float value;
    } defaults[] = {
        {AL_MIN_GAIN, 0},        {AL_MAX_GAIN, 1},           {AL_MAX_DISTANCE, FLT_MAX},
        {AL_ROLLOFF_FACTOR, 1},  {AL_CONE_INNER_ANGLE, 360}, {AL_CONE_OUTER_ANGLE, 360},
        {AL_CONE_OUTER_GAIN, 0},
    };
    for (size_t i = 0; i < sizeof defaults / sizeof *defaults; i++)
        alSourcef(source, defaults[i].property, defaults[i].value);
    alSource3f(source, AL_VELOCITY, 0, 0, 0);
    alSource3f(source, AL_DIRECTION, 0, 0, 0);
}

static void place_source(ALuint source, const float *position)
{
    static const float at_listener[3] = {0};
    alSourcefv(source, AL_POSITION, position ? position : at_listener);
    alSourcei(source, AL_SOURCE_RELATIVE, !position);
}

static void store_loop(feed_t *feed, bool loop, uint64_t loop_start, uint64_t loop_end)
{
    atomic_store(&feed->loop, loop);
    atomic_store(&feed->loop_start, loop_start);
    atomic_store(&feed->loop_end, loop_end);
}

static void set_up_source(voice_t *voice, const streamd_playback *playback)
{
    ALuint source = voice->feed.source;
    if (voice->exposed)
        reset_source(source);
    voice->exposed = false;
    alSourcef(source, AL_GAIN, playback->gain);
    alSourcef(source, AL_PITCH, playback->pitch);
    alSourcef(source, AL_REFERENCE_DISTANCE, playback->reference_distance);
    place_source(source, playback->position);
    store_loop(&voice->feed, playback->loop, playback->loop_start, playback->loop_end);
    atomic_store(&voice->feed.pitch, playback->pitch);
    atomic_store(&voice->feed.paused, playback->paused);
}

static bool is_magnitude(float value)
{
    return isfinite(value) && value >= 0;
}

static bool is_pitch(float pitch)
{
    return pitch > 0 && pitch <= MAX_PITCH;
}

static bool is_position(const float *position)
{
    return isfinite(position[0]) && isfinite(position[1]) && isfinite(position[2]);
}

static bool take_playback(const streamd_playback *given, const float *gain,
                          streamd_playback *playback)
{
    sized_take(playback, sizeof *playback, given, SIZE_THROUGH(streamd_playback, paused));
    if (gain)
        playback->gain = *gain;
    else if (playback->gain == 0)
        playback->gain = 1;
    if (playback->pitch == 0)
        playback->pitch = 1;
    if (playback->reference_distance == 0)
        playback->reference_distance = 1;
    return is_magnitude(playback->gain) && is_pitch(playback->pitch) &&
           is_magnitude(playback->reference_distance) &&
           (!playback->position || is_position(playback->position));
}

static streamd_status open_cursor(streamd_client *client, const streamd_use *given,
                                  const streamd_playback *playback, streamd_handle *cursor)
{
    streamd_motion motion = {.speed = playback->pitch,
                             .loop = playback->loop,
                             .loop_start = playback->loop_start,
                             .loop_end = playback->loop_end};
    streamd_use use;
    streamd_box point;
    sized_take(&use, sizeof use, given, SIZE_THROUGH(streamd_use, untracked));
    use.size = sizeof use;
    if (!use.box && playback->position) {
        memcpy(point.min, playback->position, sizeof point.min);
        memcpy(point.max, playback->position, sizeof point.max);
        use.box = &point;
    }
    return streamd_open_cursor(client, &use, &motion, playback->frame, cursor);
}

/* The cursor comes first, so that a sound which cannot play takes no other's voice. */
static streamd_status start(streamd_player *player, voice_t *voice, const streamd_use *use,
                            const streamd_playback *playback)
{
    streamd_handle cursor;
    streamd_status status = open_cursor(player->common.client, use, playback, &cursor);
    if (status < 0)
        return status;
    if (is_busy(voice)) {
        stop(voice);
        player->stolen++;
    }
    voice->id = ++player->plays << VOICE_INDEX_BITS | (uint64_t)(voice - player->voices);
    voice->cursor = cursor;
    voice->opened = status;
    voice->priority = playback->priority;
    set_up_source(voice, playback);

    uint32_t busy = count_busy(player);
    if (busy > player->peak_voices)
        player->peak_voices = busy;
    feed_order(&voice->feed, cursor.id);
    return status;
}

/* `gain` replaces the playback's, unless it is NULL. */
static streamd_status play(streamd_player *player, const streamd_use *use,
                           const streamd_playback *playback, const float *gain,
                           streamd_voice *voice)
{
    streamd_playback taken;
    if (voice)
        voice->id = 0;
    if (!player || !use || !take_playback(playback, gain, &taken))
        return STREAMD_ERROR_ARGUMENT;

    pthread_mutex_lock(&player->lock);
    voice_t *chosen = choose_voice(player, taken.priority);
    streamd_status status = chosen ? start(player, chosen, use, &taken) : STREAMD_ERROR_NO_VOICE;
    player->refused += !chosen;
    if (voice && status >= 0)
        voice->id = chosen->id;
    pthread_mutex_unlock(&player->lock);
    thread_wake(&player->thread);
    return status;
}

streamd_status streamd_play(streamd_player *player, const streamd_use *use,
                            const streamd_playback *playback, streamd_voice *voice)
{
    return play(player, use, playback, NULL, voice);
}

streamd_status streamd_play_at_gain(streamd_player *player, const streamd_use *use,
                                    const streamd_playback *playback, float gain,
                                    streamd_voice *voice)
{
    return play(player, use, playback, &gain, voice);
}

/* Returns a voice that is not over, with the lock held; or NULL, with the reason in `status`. */
static voice_t *lock_voice(streamd_player *player, streamd_voice handle, bool arguments_valid,
                           streamd_status *status)
{
    *status = STREAMD_ERROR_ARGUMENT;
    if (!player || !arguments_valid)
        return NULL;
    uint64_t index = handle.id % MAX_VOICES;
    *status = STREAMD_ERROR_STALE_HANDLE;
    if (index >= player->voice_count)
        return NULL;

    voice_t *voice = &player->voices[index];
    pthread_mutex_lock(&player->lock);
    if (voice->id == handle.id)
        *status = status_of(voice);
    if (!status_is_over(*status))
        return voice;
    pthread_mutex_unlock(&player->lock);
    return NULL;
}

static streamd_status unlock(streamd_player *player)
{
    pthread_mutex_unlock(&player->lock);
    return STREAMD_OK;
}

static streamd_status unlock_and_wake(streamd_player *player)
{
    thread_wake(&player->thread);
    return unlock(player);
}

streamd_status streamd_voice_poll(streamd_player *player, streamd_voice voice)
{
    streamd_status status;
    if (lock_voice(player, voice, true, &status))
        unlock(player);
    return status;
}

streamd_status streamd_voice_stop(streamd_player *player, streamd_voice voice)
{
    streamd_status status;
    voice_t *found = lock_voice(player, voice, true, &status);
    if (!found)
        return status;
    stop(found);
    return unlock_and_wake(player);
}

streamd_status streamd_voice_set_paused(streamd_player *player, streamd_voice voice, bool paused)
{
    streamd_status status;
    voice_t *found = lock_voice(player, voice, true, &status);
    if (!found)
        return status;
    atomic_store(&found->feed.paused, paused);
    return unlock_and_wake(player);
}

streamd_status streamd_voice_seek(streamd_player *player, streamd_voice voice, uint64_t frame)
{
    streamd_status status;
    voice_t *found = lock_voice(player, voice, true, &status);
    if (!found)
        return status;
    atomic_store(&found->feed.seek_frame, frame);
    atomic_store(&found->feed.seek_cursor, found->cursor.id);
    return unlock_and_wake(player);
}

streamd_status streamd_voice_set_loop(streamd_player *player, streamd_voice voice, bool loop,
                                      uint64_t loop_start, uint64_t loop_end)
{
    streamd_status status;
    voice_t *found = lock_voice(player, voice, true, &status);
    if (!found)
        return status;
    store_loop(&found->feed, loop, loop_start, loop_end);
    atomic_store(&found->feed.motion_cursor, found->cursor.id);
    return unlock_and_wake(player);
}

streamd_status streamd_voice_set_pitch(streamd_player *player, streamd_voice voice, float pitch)
{
    streamd_status status;
    voice_t *found = lock_voice(player, voice, is_pitch(pitch), &status);
    if (!found)
        return status;
    alSourcef(found->feed.source, AL_PITCH, pitch);
    float before = atomic_exchange(&found->feed.pitch, pitch);
    atomic_store(&found->feed.motion_cursor, found->cursor.id);
    /* Pitch may change every frame, and only a leap could empty the queue before the next round. */
    return pitch > 1.25F * before ? unlock_and_wake(player) : unlock(player);
}

streamd_status streamd_voice_set_gain(streamd_player *player, streamd_voice voice, float gain)
{
    streamd_status status;
    voice_t *found = lock_voice(player, voice, is_magnitude(gain), &status);
    if (!found)
        return status;
    alSourcef(found->feed.source, AL_GAIN, gain);
    return unlock(player);
}

streamd_status streamd_voice_set_position(streamd_player *player, streamd_voice voice, float x,
                                          float y, float z)
{
    streamd_status status;
    const float position[3] = {x, y, z};
    voice_t *found = lock_voice(player, voice, is_position(position), &status);
    if (!found)
        return status;
    place_source(found->feed.source, position);
    return unlock(player);
}

streamd_status streamd_voice_get_source(streamd_player *player, streamd_voice voice,
                                        uint32_t *source)
{
    streamd_status status;
    voice_t *found = lock_voice(player, voice, source != NULL, &status);
    if (!found)
        return status;
    found->exposed = true;
    *source = found->feed.source;
    return unlock(player);
}
