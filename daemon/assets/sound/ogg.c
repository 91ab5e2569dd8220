/* An Ogg file as one sound: its links end to end, of which one is open at a time. */
#include "base/memory.h"
#include "daemon/assets/sound/formats.h"
#include "daemon/assets/sound/ogg_links.h"

#include <stdlib.h>

typedef struct chain {
    sound_t sound;
    ogg_link_t *links;
    size_t link_count, index;
    sound_t *link; /* the open one, at `index`; NULL after a failure */
    uint64_t link_frames_read;
} chain_t;

static sound_t *open_link(span_t span, const ogg_link_t *link)
{
    span = (span_t){span.cursor, link->start, link->end};
    return link->codec == OGG_VORBIS ? vorbis_open(span, link->serial, link->last_granule)
           : link->codec == OGG_OPUS ? opus_open(span, link->serial, link->last_granule)
           : link->codec == OGG_FLAC ? flac_open_ogg(span, link->serial, link->last_granule)
                                     : NULL;
}

/* False if that link is damaged, or does not match the first. */
static bool enter(chain_t *chain, size_t index)
{
    if (chain->link)
        chain->link->close(chain->link);
    chain->index = index;
    chain->link_frames_read = 0;
    sound_t *link = chain->link = open_link(chain->sound.span, &chain->links[index]);
    if (link && (link->channels != chain->sound.channels ||
                 link->sample_rate != chain->sound.sample_rate)) {
        link->close(link);
        chain->link = NULL;
    }
    return chain->link;
}

/* Each link yields just its length, so that seeks and a straight decode agree. */
static size_t read_pcm(sound_t *sound, int16_t *pcm, size_t frames)
{
    chain_t *chain = (chain_t *)sound;
    while (chain->link_frames_read == chain->links[chain->index].frames)
        if (chain->index + 1 == chain->link_count || !enter(chain, chain->index + 1))
            return 0;
    frames = MIN(frames, chain->links[chain->index].frames - chain->link_frames_read);
    size_t got = chain->link ? chain->link->read(chain->link, pcm, frames) : 0;
    chain->link_frames_read += got;
    if (got || chain->index + 1 == chain->link_count)
        return got;
    memset(pcm, 0, frames * sound->channels * sizeof *pcm);
    chain->link_frames_read += frames;
    return frames;
}

static uint64_t seek(sound_t *sound, uint64_t frame)
{
    chain_t *chain = (chain_t *)sound;
    size_t index = 0;
    uint64_t start = 0;
    while (index + 1 < chain->link_count && frame - start >= chain->links[index].frames)
        start += chain->links[index++].frames;
    if (index && !enter(chain, index))
        return SOUND_SEEK_FAILED;
    uint64_t reached = frame > start ? chain->link->seek(chain->link, frame - start) : 0;
    chain->link_frames_read = reached;
    return reached == SOUND_SEEK_FAILED ? reached : start + reached;
}

static void close_chain(sound_t *sound)
{
    chain_t *chain = (chain_t *)sound;
    if (chain->link)
        chain->link->close(chain->link);
    memory_free(chain->links);
    memory_free(chain);
}

/* Takes over the first link, open, and the list. The loop is the first link's. */
static sound_t *open_chain(sound_t *first, ogg_link_t *links, size_t count)
{
    chain_t *chain = NEW(chain_t);
    if (!chain) {
        first->close(first);
        memory_free(links);
        return NULL;
    }
    *chain = (chain_t){.sound = *first, .links = links, .link_count = count, .link = first};
    sound_t *sound = &chain->sound;
    sound->read = read_pcm;
    sound->seek = seek;
    sound->close = close_chain;
    sound->frames = 0;
    bool good = true;
    for (size_t i = 0; good && i < count; i++) {
        good = (!i || enter(chain, i)) && chain->link->frames < SOUND_UNKNOWN_FRAMES / count;
        if (good) {
            sound->frames += links[i].frames = chain->link->frames;
            sound->heap_bytes = MAX(sound->heap_bytes, chain->link->heap_bytes);
        }
    }
    sound->heap_bytes += count * sizeof *links;
    if (good && enter(chain, 0))
        return sound;
    close_chain(sound);
    return NULL;
}

sound_t *ogg_open(span_t span, sound_request_t *request)
{
    size_t count;
    ogg_link_t *links = ogg_find_links(&span, &count);
    if (count > 1 && !links[count - 1].last_granule)
        count--; /* the file was cut before this link's sound */
    sound_t *sound = NULL;
    if (count > OGG_MAX_LINKS)
        request->problem = "joins more than 1024 Ogg files; export it again as one sound";
    else if (count && !links->codec)
        request->problem = "is an Ogg file without Vorbis, Opus or FLAC; export it as one of those";
    else if (count && !(request->strict && links->behind_picture))
        sound = open_link(span, links);
    if (!sound || count == 1) {
        memory_free(links);
        return sound;
    }
    request->problem =
        "is a chain of Ogg links that differ in sample rate or channels, or of which "
        "one is damaged; export it again as one sound";
    return open_chain(sound, links, count);
}
