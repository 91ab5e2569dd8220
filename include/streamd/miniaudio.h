/* A miniaudio data source that streams from streamd, with seeking, looping, loop points and length.
 *
 *     streamd_ma_source source;
 *     if (streamd_ma_source_init(client, &(streamd_use){.asset = boom}, &source) == STREAMD_OK)
 *         ma_sound_init_from_data_source(&engine, &source, 0, NULL, &sound);
 *
 * It is all in this header, because miniaudio's structs differ between versions and build options.
 * Link libstreamd. It needs miniaudio 0.11; include your own copy first if it is not <miniaudio.h>.
 *
 * The audio thread neither waits nor allocates. While the bytes are on their way a read returns
 * MA_BUSY, which miniaudio plays as silence. After an error the sound ends, and
 * streamd_poll(client, source.cursor) says why. */
#ifndef STREAMD_MINIAUDIO_H
#define STREAMD_MINIAUDIO_H

#include <streamd/streamd.h>

#ifndef miniaudio_h
#include <miniaudio.h>
#endif

#include <string.h>

/* One voice's place in one sound. It must not move between init and uninit. */
typedef struct streamd_ma_source {
    ma_data_source_base base;
    /* The highest pitch that it will play at, which sets how early blocks are loaded. It is 1
     * after init; change it before the sound starts. */
    float speed;

    /* The rest is only to be read. */
    streamd_client *client;
    streamd_handle cursor;
    streamd_info info;
    streamd_motion motion; /* what the cursor was last told */
} streamd_ma_source;

/* The cursor loops by itself, where miniaudio would, so that the loop's start is loaded in time. */
static inline void streamd_ma_follow_loop_(streamd_ma_source *source)
{
    const ma_data_source_base *base = &source->base;
    streamd_motion *motion = &source->motion;
    uint64_t range = base->rangeEndInFrames - base->rangeBegInFrames;
    uint64_t start = base->rangeBegInFrames + base->loopBegInFrames;
    uint64_t end =
        base->rangeBegInFrames + (base->loopEndInFrames < range ? base->loopEndInFrames : range);
    bool loop = ma_data_source_is_looping(source) && start < end;
    if (loop == motion->loop && start == motion->loop_start && end == motion->loop_end &&
        !(source->speed < motion->speed || source->speed > motion->speed))
        return;
    motion->loop = loop;
    motion->loop_start = start;
    motion->loop_end = end;
    motion->speed = source->speed;
    streamd_cursor_steer(source->client, source->cursor, motion);
}

static inline ma_result streamd_ma_read_(ma_data_source *data, void *out, ma_uint64 frames,
                                         ma_uint64 *read)
{
    streamd_ma_source *source = (streamd_ma_source *)data;
    streamd_info now;
    size_t got = 0;
    memset(&now, 0, sizeof now);
    streamd_ma_follow_loop_(source);
    streamd_status status = streamd_get_info(source->client, source->cursor, &now);
    /* The file may have changed since it was described, and `out` is sized for those channels. */
    if (status == STREAMD_OK &&
        (now.channels != source->info.channels || now.sample_rate != source->info.sample_rate))
        status = STREAMD_ERROR_CHANGED;
    if (status == STREAMD_OK)
        status = streamd_cursor_read(source->client, source->cursor, out, (size_t)frames, &got);
    *read = got;
    if (status == STREAMD_PENDING || status == STREAMD_DISCONNECTED)
        return MA_BUSY;
    return got ? MA_SUCCESS : MA_AT_END;
}

static inline ma_result streamd_ma_seek_(ma_data_source *data, ma_uint64 frame)
{
    streamd_ma_source *source = (streamd_ma_source *)data;
    if (frame > source->info.frames)
        return MA_INVALID_ARGS;
    return streamd_cursor_seek(source->client, source->cursor, frame) ? MA_ERROR : MA_SUCCESS;
}

static inline ma_result streamd_ma_format_(ma_data_source *data, ma_format *format,
                                           ma_uint32 *channels, ma_uint32 *sample_rate,
                                           ma_channel *map, size_t map_capacity)
{
    const streamd_info *info = &((streamd_ma_source *)data)->info;
    *format = ma_format_s16;
    *channels = info->channels;
    *sample_rate = info->sample_rate;
    ma_channel_map_init_standard(ma_standard_channel_map_default, map, map_capacity, *channels);
    return MA_SUCCESS;
}

static inline ma_result streamd_ma_tell_(ma_data_source *data, ma_uint64 *frame)
{
    streamd_ma_source *source = (streamd_ma_source *)data;
    uint64_t at = 0;
    streamd_status status = streamd_cursor_tell(source->client, source->cursor, &at);
    *frame = at;
    return status ? MA_ERROR : MA_SUCCESS;
}

static inline ma_result streamd_ma_length_(ma_data_source *data, ma_uint64 *frames)
{
    *frames = ((streamd_ma_source *)data)->info.frames;
    return MA_SUCCESS;
}

/* Counts one use, and makes a data source at the sound's start. Only OK makes one. PENDING means
 * that the daemon is reading the header of a sound that was neither declared nor learned, and
 * DISCONNECTED that there is no daemon yet: call it again next frame. [real-time] */
static inline streamd_status streamd_ma_source_init(streamd_client *client, const streamd_use *use,
                                                    streamd_ma_source *source)
{
    static const ma_data_source_vtable functions = {streamd_ma_read_,
                                                    streamd_ma_seek_,
                                                    streamd_ma_format_,
                                                    streamd_ma_tell_,
                                                    streamd_ma_length_,
                                                    NULL,
                                                    0};
    if (!use || !source)
        return STREAMD_ERROR_ARGUMENT;
    memset(source, 0, sizeof *source);
    source->client = client;
    source->speed = 1;
    streamd_status status = streamd_describe(client, use->asset, &source->info);
    if (status != STREAMD_OK)
        return status;
    if (source->info.kind != STREAMD_KIND_SOUND)
        return STREAMD_ERROR_WRONG_KIND;
    status = streamd_open_cursor(client, use, NULL, 0, &source->cursor);
    if (status < 0)
        return status;
    ma_data_source_config config = ma_data_source_config_init();
    config.vtable = &functions;
    ma_data_source_init(&config, &source->base);
    return STREAMD_OK;
}

/* After ma_sound_uninit, and before streamd_close. [real-time] */
static inline void streamd_ma_source_uninit(streamd_ma_source *source)
{
    streamd_release(source->client, source->cursor);
    ma_data_source_uninit(&source->base);
}

#endif
