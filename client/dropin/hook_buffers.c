/* The OpenAL calls that give a buffer its samples, reach them, or free them. */
#include "client/dropin/buffer.h"

void alBufferData(ALuint id, ALenum format, const ALvoid *data, ALsizei bytes, ALsizei rate)
{
    buffer_upload(&(upload_t){id, format, data, bytes, rate});
}

void alBufferStorageSOFT(ALuint id, ALenum format, const ALvoid *data, ALsizei bytes, ALsizei rate,
                         ALuint flags)
{
    if (!flags) {
        alBufferData(id, format, data, bytes, rate);
        return;
    }
    buffer_read_back(id, PASS_ACCESSED);
    state_lock_buffers();
    buffer_t *buffer = state_buffer(id);
    buffer_pass_through(buffer, PASS_ACCESSED);
    if (buffer && !buffer->sources)
        buffer->mappable = false;
    real.alBufferStorageSOFT(id, format, data, bytes, rate, flags);
    state_unlock_buffers();
}

void *alMapBufferSOFT(ALuint id, ALsizei offset, ALsizei length, ALuint access)
{
    state_lock_buffers();
    const buffer_t *buffer = state_buffer(id);
    /* An empty range fails with the same error as a buffer that cannot be mapped. */
    void *samples =
        real.alMapBufferSOFT(id, offset, buffer && buffer->mappable ? 0 : length, access);
    state_unlock_buffers();
    return samples;
}

void alBufferiv(ALuint id, ALenum parameter, const ALint *values)
{
    state_lock_buffers();
    real.alBufferiv(id, parameter, values);
    buffer_t *buffer = state_buffer(id);
    if (parameter == AL_LOOP_POINTS_SOFT && buffer_is_followed(buffer)) {
        ALint points[2] = {0};
        real.alGetBufferiv(id, AL_LOOP_POINTS_SOFT, points);
        buffer->paged.loop_start = (size_t)points[0];
        buffer->paged.loop_end = (size_t)points[1];
    }
    state_unlock_buffers();
}

void alDeleteBuffers(ALsizei count, const ALuint *ids)
{
    state_lock_buffers();
    real.alDeleteBuffers(count, ids);
    for (ALsizei i = 0; i < count && ids; i++) {
        buffer_t *buffer = state_buffer(ids[i]);
        if (buffer && !real.alIsBuffer(ids[i]))
            buffer_forget(id_map_remove(&buffer->device->buffers, ids[i]));
    }
    state_unlock_buffers();
}

/* The second time is for samples that another thread has just uploaded. */
static void pass_through(ALuint id)
{
    buffer_read_back(id, PASS_ACCESSED);
    state_lock_buffers();
    buffer_pass_through(state_buffer(id), PASS_ACCESSED);
    state_unlock_buffers();
}

void alBufferSubDataSOFT(ALuint id, ALenum format, const ALvoid *data, ALsizei offset,
                         ALsizei bytes)
{
    pass_through(id);
    real.alBufferSubDataSOFT(id, format, data, offset, bytes);
}

void alBufferSamplesSOFT(ALuint id, ALuint rate, ALenum format, ALsizei frames, ALenum channels,
                         ALenum type, const ALvoid *data)
{
    pass_through(id);
    real.alBufferSamplesSOFT(id, rate, format, frames, channels, type, data);
}

void alBufferSubSamplesSOFT(ALuint id, ALsizei offset, ALsizei frames, ALenum channels, ALenum type,
                            const ALvoid *data)
{
    pass_through(id);
    real.alBufferSubSamplesSOFT(id, offset, frames, channels, type, data);
}

void alGetBufferSamplesSOFT(ALuint id, ALsizei offset, ALsizei frames, ALenum channels, ALenum type,
                            ALvoid *data)
{
    pass_through(id);
    real.alGetBufferSamplesSOFT(id, offset, frames, channels, type, data);
}

void alBufferCallbackSOFT(ALuint id, ALenum format, ALsizei rate, real_callback_t callback,
                          ALvoid *user)
{
    pass_through(id);
    real.alBufferCallbackSOFT(id, format, rate, callback, user);
}

void alBufferDataStatic(ALuint id, ALenum format, ALvoid *data, ALsizei bytes, ALsizei rate)
{
    pass_through(id);
    real.alBufferDataStatic(id, format, data, bytes, rate);
}

/* A convolution reverb takes its impulse response from a buffer. */
void alAuxiliaryEffectSloti(ALuint slot, ALenum parameter, ALint value)
{
    pass_through(parameter == AL_BUFFER ? (ALuint)value : 0);
    real.alAuxiliaryEffectSloti(slot, parameter, value);
}

void alAuxiliaryEffectSlotiv(ALuint slot, ALenum parameter, const ALint *values)
{
    pass_through(parameter == AL_BUFFER && values ? (ALuint)*values : 0);
    real.alAuxiliaryEffectSlotiv(slot, parameter, values);
}
