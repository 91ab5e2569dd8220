/* Plays a sound from streamd on a channel of SDL2_mixer, converted to the device's format.
 *
 *     streamd_mix mix = streamd_mix_init(client);
 *     int channel = streamd_mix_play(&mix, &(streamd_use){.asset = boom}, -1, 0, 0);
 *     Mix_SetPanning(channel, 255, 64);
 *
 * To SDL_mixer it is a chunk like any other, so the channel's volume, panning, effects, pause,
 * fades, halt and finished callback all work. It is all in this header, so that it uses the game's
 * own build of SDL. Link libstreamd, SDL2_mixer and SDL2.
 *
 * The chunk is a ring of 64 frames that loops. An effect, which changes nothing, learns how much
 * of it has been mixed and refills that part. So a sound starts 64 frames after a chunk would, and
 * its channel finishes at the first mix that is over 1 ms after its last frame. The audio thread
 * never waits for streamd. It allocates through SDL, as SDL_mixer does for any effect. */
#ifndef STREAMD_SDL_MIXER_H
#define STREAMD_SDL_MIXER_H

#include <streamd/streamd.h>

#include <SDL_mixer.h>

#define STREAMD_MIX_RING_FRAMES_ 64
#define STREAMD_MIX_MOST_FRAME_BYTES_ 32 /* 8 channels of floats */

typedef struct streamd_mix_voice_ streamd_mix_voice_;

/* The sounds of one client. Its fields are private, and it must not move once it has played. */
typedef struct streamd_mix {
    streamd_client *client;
    streamd_mix_voice_ *voices;
    SDL_atomic_t error;
} streamd_mix;

/* The audio thread has it from when its effect is registered until `done`. */
struct streamd_mix_voice_ {
    Mix_Chunk chunk;
    Uint8 ring[STREAMD_MIX_RING_FRAMES_ * STREAMD_MIX_MOST_FRAME_BYTES_];
    streamd_mix *mix;
    streamd_mix_voice_ *next;
    int channel;
    SDL_atomic_t done;

    int device_rate, device_channels;
    Uint16 device_format;
    bool in_step;     /* `ring_at` is known */
    int ring_at;      /* the next byte that SDL_mixer mixes */
    int silent_bytes; /* put in the ring since the sound's end */

    streamd_handle cursor;
    int loops;
    uint64_t frames_left;
    SDL_AudioStream *stream; /* made once the sound's format is known */
    Uint8 *batch;
    size_t batch_frames, batch_filled, frame_bytes;
    bool ended;
};

/* SDL's resampler drops the fraction of a frame at the end of each batch, and regroups batches
 * under 512 frames. So a batch is a whole number of frames at both rates, and no smaller. */
static inline size_t streamd_mix_batch_frames_(size_t rate, size_t device_rate)
{
    if (rate == device_rate)
        return STREAMD_MIX_RING_FRAMES_;
    size_t least = rate > device_rate ? 512 * rate / device_rate + 1 : 512;
    for (size_t frames = least; frames < least + 2048; frames++)
        if (frames * device_rate % rate == 0)
            return frames;
    return least;
}

static inline streamd_status streamd_mix_prepare_(streamd_mix_voice_ *voice)
{
    streamd_info info;
    SDL_zero(info);
    streamd_status status = streamd_get_info(voice->mix->client, voice->cursor, &info);
    if (status != STREAMD_OK)
        return status;
    if (info.kind != STREAMD_KIND_SOUND)
        return STREAMD_ERROR_WRONG_KIND;
    voice->frames_left = voice->loops < 0 ? UINT64_MAX : info.frames * ((uint64_t)voice->loops + 1);
    voice->frame_bytes = info.channels * sizeof(Sint16);
    voice->batch_frames = streamd_mix_batch_frames_(info.sample_rate, (size_t)voice->device_rate);
    voice->batch = (Uint8 *)SDL_malloc(voice->batch_frames * voice->frame_bytes);
    if (!voice->batch)
        return STREAMD_ERROR_NO_MEMORY;
    voice->stream =
        SDL_NewAudioStream(AUDIO_S16SYS, (Uint8)info.channels, (int)info.sample_rate,
                           voice->device_format, (Uint8)voice->device_channels, voice->device_rate);
    return voice->stream ? STREAMD_OK : STREAMD_ERROR_UNSUPPORTED;
}

/* Hands one batch to the converter. */
static inline streamd_status streamd_mix_convert_(streamd_mix_voice_ *voice)
{
    size_t wanted = voice->batch_frames - voice->batch_filled, got = 0;
    if (wanted > voice->frames_left)
        wanted = (size_t)voice->frames_left;
    streamd_status status =
        streamd_cursor_read(voice->mix->client, voice->cursor,
                            voice->batch + voice->batch_filled * voice->frame_bytes, wanted, &got);
    voice->batch_filled += got;
    voice->frames_left -= got;
    if (status == STREAMD_PENDING || status == STREAMD_DISCONNECTED)
        return status;
    int bytes = (int)(voice->batch_filled * voice->frame_bytes);
    voice->batch_filled = 0;
    if (SDL_AudioStreamPut(voice->stream, voice->batch, bytes) < 0)
        return STREAMD_ERROR_NO_MEMORY;
    return status == STREAMD_OK && !voice->frames_left ? STREAMD_END : status;
}

static inline void streamd_mix_silence_(const streamd_mix_voice_ *voice, Uint8 *out, int bytes)
{
    SDL_memset(out, SDL_AUDIO_ISSIGNED(voice->device_format) ? 0 : 0x80, (size_t)bytes);
}

/* Returns how many of the bytes are of the sound. The rest is silence. */
static inline int streamd_mix_fill_(streamd_mix_voice_ *voice, Uint8 *out, int bytes)
{
    streamd_status status = STREAMD_OK;
    while (!voice->ended && status == STREAMD_OK &&
           (!voice->stream || SDL_AudioStreamAvailable(voice->stream) < bytes))
        status = voice->stream ? streamd_mix_convert_(voice) : streamd_mix_prepare_(voice);
    if (status == STREAMD_END || status < 0) {
        voice->ended = true;
        if (status < 0)
            SDL_AtomicSet(&voice->mix->error, status);
        if (voice->stream)
            SDL_AudioStreamFlush(voice->stream);
    }
    int got = voice->stream ? SDL_AudioStreamGet(voice->stream, out, bytes) : 0;
    got = got < 0 ? 0 : got;
    streamd_mix_silence_(voice, out + got, bytes - got);
    return got;
}

/* Mix_CloseAudio frees the channels but keeps their count, so Mix_Playing would crash after it. */
static inline bool streamd_mix_is_on_channel_(const streamd_mix_voice_ *voice)
{
    return Mix_QuerySpec(NULL, NULL, NULL) && voice->channel < Mix_AllocateChannels(-1) &&
           Mix_Playing(voice->channel) && Mix_GetChunk(voice->channel) == &voice->chunk;
}

/* SDL_mixer has copied the next `bytes` of the ring to `mixed`, and never more than to its end. */
static inline void SDLCALL streamd_mix_effect_(int channel, void *mixed, int bytes, void *user)
{
    streamd_mix_voice_ *voice = (streamd_mix_voice_ *)user;
    int ring_bytes = (int)voice->chunk.alen;
    (void)mixed;
    /* Some may have been mixed before the effect was registered. A whole ring shows where it is. */
    voice->in_step = voice->in_step || bytes == ring_bytes;
    if (!voice->in_step || Mix_GetChunk(channel) != &voice->chunk)
        return;
    int got = streamd_mix_fill_(voice, voice->ring + voice->ring_at, bytes);
    voice->ring_at = (voice->ring_at + bytes) % ring_bytes;
    if (voice->ended && voice->silent_bytes < ring_bytes &&
        (voice->silent_bytes += bytes - got) >= ring_bytes)
        Mix_ExpireChannel(channel, 1); /* a halt would free this effect while it runs */
}

/* The channel has finished, or the game has removed its effects, and then it must not go on. */
static inline void SDLCALL streamd_mix_done_(int channel, void *user)
{
    streamd_mix_voice_ *voice = (streamd_mix_voice_ *)user;
    streamd_release(voice->mix->client, voice->cursor);
    streamd_mix_silence_(voice, voice->ring, (int)voice->chunk.alen);
    if (streamd_mix_is_on_channel_(voice))
        Mix_ExpireChannel(channel, 1);
    SDL_AtomicSet(&voice->done, 1);
}

/* Frees the voices that SDL_mixer no longer plays. */
static inline void streamd_mix_collect_(streamd_mix *mix)
{
    for (streamd_mix_voice_ **link = &mix->voices, *voice; (voice = *link);) {
        if (!SDL_AtomicGet(&voice->done) || streamd_mix_is_on_channel_(voice)) {
            link = &voice->next;
            continue;
        }
        *link = voice->next;
        SDL_FreeAudioStream(voice->stream);
        SDL_free(voice->batch);
        SDL_free(voice);
    }
}

/* Any thread; does not block. */
static inline streamd_mix streamd_mix_init(streamd_client *client)
{
    streamd_mix mix = {client, NULL, {STREAMD_OK}};
    return mix;
}

/* Counts one use and plays it, as Mix_FadeInChannel plays a chunk: `channel` may be -1 for any free
 * one, `loops` is the number of repeats or -1 for ever, and `fade_ms` may be zero. It is silent
 * until its bytes come. Returns the channel, or -1 with the cause in Mix_GetError. The chunk on
 * that channel is streamd's: do not free it, or play it yourself.
 *
 * One thread at a time, and not from the finished callback. It allocates and takes SDL's audio
 * lock, as Mix_PlayChannel does, and never waits for streamd. */
static inline int streamd_mix_play(streamd_mix *mix, const streamd_use *use, int channel, int loops,
                                   int fade_ms)
{
    streamd_mix_collect_(mix);
    streamd_mix_voice_ *voice = (streamd_mix_voice_ *)SDL_calloc(1, sizeof *voice);
    if (!voice)
        return SDL_OutOfMemory();
    if (!Mix_QuerySpec(&voice->device_rate, &voice->device_format, &voice->device_channels)) {
        SDL_free(voice);
        return SDL_SetError("no audio device is open: call Mix_OpenAudio first");
    }
    if (channel < -1 || channel >= Mix_AllocateChannels(-1)) {
        SDL_free(voice);
        return SDL_SetError("there is no channel %d: see Mix_AllocateChannels", channel);
    }
    streamd_motion motion;
    SDL_zero(motion);
    motion.loop = loops != 0;
    motion.loop_end = UINT64_MAX;
    streamd_status status = streamd_open_cursor(mix->client, use, &motion, 0, &voice->cursor);
    if (status < 0) {
        SDL_free(voice);
        return SDL_SetError("%s", streamd_status_text(status));
    }

    int ring_bytes = STREAMD_MIX_RING_FRAMES_ * voice->device_channels *
                     SDL_AUDIO_BITSIZE(voice->device_format) / 8;
    streamd_mix_silence_(voice, voice->ring, ring_bytes);
    voice->chunk.abuf = voice->ring;
    voice->chunk.alen = (Uint32)ring_bytes;
    voice->chunk.volume = MIX_MAX_VOLUME;
    voice->mix = mix;
    voice->loops = loops;
    voice->channel = channel = fade_ms > 0 ? Mix_FadeInChannel(channel, &voice->chunk, -1, fade_ms)
                                           : Mix_PlayChannel(channel, &voice->chunk, -1);
    if (channel < 0 ||
        !Mix_RegisterEffect(channel, streamd_mix_effect_, streamd_mix_done_, voice)) {
        if (channel >= 0)
            Mix_HaltChannel(channel);
        streamd_release(mix->client, voice->cursor);
        SDL_free(voice);
        return -1;
    }
    voice->next = mix->voices;
    mix->voices = voice;
    return channel;
}

/* Why a sound last ended early, such as ERROR_NOT_FOUND, or OK if none has since the last call.
 * [real-time] */
static inline streamd_status streamd_mix_error(streamd_mix *mix)
{
    return (streamd_status)SDL_AtomicSet(&mix->error, STREAMD_OK);
}

/* Halts its sounds and frees them: before streamd_close, and before or after Mix_CloseAudio.
 * Threads and locks as streamd_mix_play. */
static inline void streamd_mix_close(streamd_mix *mix)
{
    for (streamd_mix_voice_ *voice = mix->voices; voice; voice = voice->next) {
        if (streamd_mix_is_on_channel_(voice))
            Mix_HaltChannel(voice->channel);
        if (!SDL_AtomicGet(&voice->done))
            Mix_UnregisterEffect(voice->channel, streamd_mix_effect_);
    }
    streamd_mix_collect_(mix);
}

#endif
