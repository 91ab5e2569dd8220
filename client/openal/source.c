#include "client/openal/source.h"

#include <stdatomic.h>
#include <string.h>

void source_count_memory(source_common_t *common, size_t *counted, size_t bytes)
{
    int64_t change = (int64_t)bytes - (int64_t)*counted;
    if (!change)
        return;
    *counted = bytes;
    atomic_fetch_add(&common->memory_bytes, (uint64_t)change);
    streamd_report_memory(common->client, STREAMD_KIND_SOUND, change, 0);
}

void source_place_use(ALuint source, streamd_use *use, streamd_box *place)
{
    if (use->box)
        return;
    ALint relative = 0;
    *place = (streamd_box){0};
    alGetSourcei(source, AL_SOURCE_RELATIVE, &relative);
    alGetSourcefv(source, AL_POSITION, place->min);
    memcpy(place->max, place->min, sizeof place->max);
    /* A source that the game never placed is at the origin. */
    if (!relative && (place->min[0] != 0 || place->min[1] != 0 || place->min[2] != 0))
        use->box = place;
}

void source_empty(ALuint source)
{
    alSourceRewind(source);
    alSourcei(source, AL_BUFFER, AL_NONE);
}
