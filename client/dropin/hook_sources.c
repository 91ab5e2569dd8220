/* The OpenAL calls that give a source a buffer, start it, move it or delete it. Stopping and
 * pausing need no hook, since the pump sees them. */
#include "client/dropin/buffer.h"
#include "client/dropin/voice.h"

static bool is_offset(ALenum parameter)
{
    return parameter == AL_SEC_OFFSET || parameter == AL_SAMPLE_OFFSET ||
           parameter == AL_BYTE_OFFSET;
}

static bool is_watched(ALenum parameter)
{
    return is_offset(parameter) || parameter == AL_BUFFER || parameter == AL_LOOPING ||
           parameter == AL_PITCH;
}

static void before_set(ALuint source, ALenum parameter, double value)
{
    real_load();
    if (!is_watched(parameter))
        return;
    (parameter == AL_BUFFER ? state_lock_buffers : state_lock)();
    voice_t *voice = voice_find(source);
    if (parameter != AL_PITCH)
        voice_before_change(voice);
    if (is_offset(parameter))
        voice_before_seek(voice, parameter, value);
}

static void after_set(ALuint source, ALenum parameter, double value)
{
    if (!is_watched(parameter))
        return;
    voice_t *voice = voice_find(source);
    if (parameter == AL_BUFFER) {
        voice_check_buffer(source);
    } else if (parameter != AL_PITCH) {
        voice_after_change(voice);
    } else if (voice && value > voice->head.speed) {
        /* Many games set the pitch in every frame, and only a rise matters. */
        voice_before_change(voice);
        voice_after_change(voice);
    }
    (parameter == AL_BUFFER ? state_unlock_buffers : state_unlock)();
}

#define SETTERS(one, many, type)                                                                   \
    void one(ALuint source, ALenum parameter, type value)                                          \
    {                                                                                              \
        before_set(source, parameter, (double)value);                                              \
        real.one(source, parameter, value);                                                        \
        after_set(source, parameter, (double)value);                                               \
    }                                                                                              \
    void many(ALuint source, ALenum parameter, const type *values)                                 \
    {                                                                                              \
        double first = values && is_watched(parameter) ? (double)*values : -1;                     \
        before_set(source, parameter, first);                                                      \
        real.many(source, parameter, values);                                                      \
        after_set(source, parameter, first);                                                       \
    }

SETTERS(alSourcei, alSourceiv, ALint)
SETTERS(alSourcef, alSourcefv, ALfloat)
SETTERS(alSourcedSOFT, alSourcedvSOFT, ALdouble)
SETTERS(alSourcei64SOFT, alSourcei64vSOFT, ALint64SOFT)

/* Returns whether the sources will start: one bad name fails the whole call. */
static bool before_play(ALsizei count, const ALuint *sources)
{
    state_lock();
    for (ALsizei i = 0; i < count; i++)
        if (!sources || !real.alIsSource(sources[i]))
            return false;
    for (ALsizei i = 0; i < count; i++) {
        voice_t *voice = voice_find(sources[i]);
        voice_before_change(voice);
        /* The pump has stopped, but an exit handler of the game's may still play. */
        if (drop_in.exiting && voice && voice->buffer)
            buffer_read_back((ALuint)voice->buffer->id, PASS_UNSUPPORTED);
    }
    return true;
}

static void after_play(ALsizei count, const ALuint *sources)
{
    for (ALsizei i = 0; i < count; i++)
        voice_after_play(voice_find(sources[i]));
    state_unlock();
}

void alSourcePlay(ALuint source)
{
    bool starts = before_play(1, &source);
    real.alSourcePlay(source);
    after_play(starts, &source);
}

void alSourcePlayv(ALsizei count, const ALuint *sources)
{
    bool start = before_play(count, sources);
    real.alSourcePlayv(count, sources);
    after_play(start ? count : 0, sources);
}

void alSourcePlayAtTimeSOFT(ALuint source, ALint64SOFT time)
{
    bool starts = before_play(1, &source) && time >= 0;
    real.alSourcePlayAtTimeSOFT(source, time);
    after_play(starts, &source);
}

void alSourcePlayAtTimevSOFT(ALsizei count, const ALuint *sources, ALint64SOFT time)
{
    bool start = before_play(count, sources) && time >= 0;
    real.alSourcePlayAtTimevSOFT(count, sources, time);
    after_play(start ? count : 0, sources);
}

static void before_queue(ALsizei count, const ALuint *buffers)
{
    for (ALsizei i = 0; i < count && buffers; i++)
        buffer_read_back(buffers[i], PASS_QUEUED);
    state_lock_buffers();
    for (ALsizei i = 0; i < count && buffers; i++)
        buffer_set_queued(state_buffer(buffers[i]), true);
    state_unlock_buffers();
}

void alSourceQueueBuffers(ALuint source, ALsizei count, const ALuint *buffers)
{
    before_queue(count, buffers);
    real.alSourceQueueBuffers(source, count, buffers);
}

void alSourceQueueBufferLayersSOFT(ALuint source, ALsizei count, const ALuint *buffers)
{
    before_queue(count, buffers);
    real.alSourceQueueBufferLayersSOFT(source, count, buffers);
}

void alDeleteSources(ALsizei count, const ALuint *sources)
{
    state_lock();
    for (ALsizei i = 0; i < count && sources; i++)
        voice_before_change(voice_find(sources[i]));
    real.alDeleteSources(count, sources);
    for (ALsizei i = 0; i < count && sources; i++) {
        voice_t *voice = voice_find(sources[i]);
        if (voice && !real.alIsSource(sources[i]))
            voice_forget(id_map_remove(&voice->context->voices, sources[i]));
    }
    state_unlock();
}
