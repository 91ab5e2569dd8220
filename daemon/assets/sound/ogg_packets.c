#include "daemon/assets/sound/ogg_packets.h"

#include "base/memory.h"

#define SEEK_PRECISION_BYTES 8192

static void go_to(packets_t *packets, uint64_t offset)
{
    pages_go_to(&packets->pages, offset);
    ogg_stream_reset(&packets->stream);
}

void packets_open(packets_t *packets, span_t span, int serial)
{
    *packets = (packets_t){.pages.span = span, .serial = serial};
    ogg_stream_init(&packets->stream, serial);
    go_to(packets, span.start);
}

void packets_close(packets_t *packets)
{
    ogg_stream_clear(&packets->stream);
    pages_free(&packets->pages);
}

bool packets_next(packets_t *packets, ogg_packet *packet)
{
    for (int got; (got = ogg_stream_packetout(&packets->stream, packet)) <= 0;)
        if (got == 0) {
            /* A further link that went unnoticed has headers of its own. */
            if (!pages_next(&packets->pages) ||
                (packets->sound_offset && ogg_page_bos(&packets->pages.page)))
                return false;
            ogg_stream_pagein(&packets->stream, &packets->pages.page); /* refuses other streams' */
            if (ogg_stream_check(&packets->stream)) {
                memory_note_failure();
                return false;
            }
        }
    return true;
}

void packets_begin_sound(packets_t *packets, int64_t (*duration)(void *user, ogg_packet *packet),
                         void *user)
{
    /* Old encoders put the first sound on the last page of the headers. */
    bool shared_page = ogg_stream_packetpeek(&packets->stream, NULL) > 0;
    uint64_t offset = shared_page ? packets->pages.page_start : packets->pages.page_end;
    /* Cover art may have made the buffers large. */
    packets_close(packets);
    packets_open(packets, packets->pages.span, packets->serial);
    go_to(packets, packets->sound_offset = offset);

    /* Counts back from the first granule. If that is also the last, it trims the end instead. */
    int64_t frames = 0;
    for (ogg_packet packet; packets_next(packets, &packet);) {
        frames += duration(user, &packet);
        if (packet.granulepos > 0) {
            int64_t start = MIN(packet.granulepos, MAX_GRANULE) - frames;
            packets->start = packet.e_o_s ? MAX(0, start) : start;
            break;
        }
    }
    go_to(packets, offset);
}

/* The offset of the last page that ends at or before `target`, or zero. */
static uint64_t find_page(packets_t *packets, int64_t target)
{
    pages_t *pages = &packets->pages;
    uint64_t found = 0, low = packets->sound_offset, high = pages->span.end;
    while (low < high) {
        uint64_t middle = high - low > SEEK_PRECISION_BYTES ? low + (high - low) / 2 : low;
        pages_go_to(pages, middle);
        int64_t granule = pages_next_granule(pages, packets->serial, high);
        /* The last page's granule may fall inside its last packet. */
        if (granule < 0 || granule > target || ogg_page_eos(&pages->page)) {
            high = middle;
        } else {
            found = granule > 0 ? pages->page_start : found;
            low = pages->page_end;
        }
    }
    return found;
}

bool packets_seek(packets_t *packets, int64_t target, ogg_packet *previous)
{
    uint64_t offset = find_page(packets, target);
    go_to(packets, offset ? offset : packets->sound_offset);
    *previous = (ogg_packet){.granulepos = offset ? -1 : packets->start};
    while (offset && previous->granulepos < 0)
        if (!packets_next(packets, previous) || previous->granulepos > target)
            return false;
    return true;
}
