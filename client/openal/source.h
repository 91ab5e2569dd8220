/* What both ways of feeding one of the game's sources need: an attachment, and a stream. */
#ifndef STREAMD_CLIENT_OPENAL_SOURCE_H
#define STREAMD_CLIENT_OPENAL_SOURCE_H

#include <streamd/streamd.h>

#include <AL/alext.h>

/* What the sources of one feeder share. All but the counts is fixed. */
typedef struct source_common {
    streamd_client *client;
    streamd_allocator allocator;
    ALCdevice *device; /* NULL if it cannot say that it is lost */
    int64_t ahead_us;
    size_t scratch_bytes;
    bool multichannel;

    /* AL_SOFTX_map_buffer, which no public header declares. NULL if OpenAL lacks it. */
    void (*make_storage)(ALuint buffer, ALenum format, const void *data, ALsizei bytes,
                         ALsizei sample_rate, ALuint flags);
    void *(*map)(ALuint buffer, ALsizei offset, ALsizei bytes, ALuint access);
    void (*unmap)(ALuint buffer);

    _Atomic uint64_t memory_bytes;
    _Atomic uint64_t dry;
} source_common_t;

/* Makes one source's share of the memory `bytes`. `counted` is its share so far. */
void source_count_memory(source_common_t *common, size_t *counted, size_t bytes);

/* Gives a use that has no box the source's position, which `place` then holds. */
void source_place_use(ALuint source, streamd_use *use, streamd_box *place);

/* Leaves it stopped, with no buffer and no offset. */
void source_empty(ALuint source);

#endif
