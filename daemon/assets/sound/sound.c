#include "daemon/assets/sound/sound.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#define MAX_TAG_FRAMES 0x1p52

size_t span_read(const span_t *span, void *buffer, size_t bytes)
{
    uint64_t left = span->end - MIN(span->end, span->cursor->offset);
    return reader_cursor_read(span->cursor, buffer, MIN(bytes, left));
}

int64_t span_seek(const span_t *span, int64_t offset, int whence)
{
    uint64_t base = whence == SEEK_SET   ? 0
                    : whence == SEEK_END ? span->end - span->start
                                         : span_tell(span);
    int64_t target = (int64_t)(base + (uint64_t)offset);
    if (target < 0)
        return -1;
    span->cursor->offset = span->start + (uint64_t)target;
    return target;
}

/* Vorbis puts the centre second and the LFE last. Past 8 channels it defines no order. */
uint32_t sound_vorbis_channel(uint32_t channels, uint32_t channel)
{
    static const uint8_t orders[][8] = {
        [3] = {0, 2, 1},          [4] = {0, 1, 2, 3},          [5] = {0, 2, 1, 3, 4},
        [6] = {0, 2, 1, 5, 3, 4}, [7] = {0, 2, 1, 6, 5, 3, 4}, [8] = {0, 2, 1, 7, 5, 6, 3, 4}};
    return channels >= 3 && channels < COUNT_OF(orders) ? orders[channels][channel] : channel;
}

/* A count of frames, or a time such as 1:02.5 or 62.5. By hand, because strtod follows the locale
 * of a game that embeds the daemon. */
static bool parse_position(const char *text, uint32_t rate, uint64_t *frames)
{
    text += strspn(text, " \t");
    if (!isdigit((unsigned char)*text))
        return false;
    double minutes = 0, value = 0, unit = 1;
    for (; isdigit((unsigned char)*text) || *text == ':'; text++) {
        if (*text == ':') {
            minutes = minutes * 60 + value;
            value = 0;
            unit = rate;
        } else {
            value = value * 10 + (*text - '0');
        }
    }
    if (*text == '.') {
        unit = rate;
        double scale = 1;
        while (isdigit((unsigned char)*++text))
            value += (*text - '0') * (scale /= 10);
    }
    value = (minutes * 60 + value) * unit;
    if (text[strspn(text, " \t\r\n")] || value > MAX_TAG_FRAMES)
        return false;
    *frames = (uint64_t)llround(value);
    return true;
}

void loop_tags_add(loop_tags_t *tags, const char *comment, uint32_t rate)
{
    if (!comment || strncasecmp(comment, "loop", 4) != 0)
        return;
    comment += comment[4] == '_' || comment[4] == '-' ? 5 : 4;
    uint64_t *field = !strncasecmp(comment, "start=", 6)    ? &tags->start
                      : !strncasecmp(comment, "length=", 7) ? &tags->length
                      : !strncasecmp(comment, "end=", 4)    ? &tags->end
                                                            : NULL;
    tags->found |= field && parse_position(strchr(comment, '=') + 1, rate, field);
}

void loop_tags_apply(const loop_tags_t *tags, sound_t *sound)
{
    if (!tags->found)
        return;
    sound->loop_start = tags->start;
    sound->loop_end = tags->length ? tags->start + tags->length
                      : tags->end  ? tags->end
                                   : UINT64_MAX;
}
