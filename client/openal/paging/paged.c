#include "client/openal/paging/paged.h"

#include "platform/shared_memory.h"

#include <sys/param.h>

/* A page's byte is FILLED, plus the number of sweeps that it has left if it can leave. BEGUN
 * is set from when a part of it is written until it is given back. */
#define FILLED 0x80
#define BEGUN 0x40
#define SWEEPS 2
#define SWEEPS_MASK 0x3f

#define MIN_GAIN_PAGES 1
#define SILENCE_8_BIT 0x80

size_t pcm_frame_bytes(pcm_format_t format)
{
    return (size_t)format.channels * format.sample_bytes;
}

pcm_format_t pcm_stored_format(pcm_format_t format)
{
    format.sample_bytes = format.sample_bytes == 1 ? 2 : format.sample_bytes;
    return format;
}

bool paged_can_gain(size_t bytes, size_t head_bytes)
{
    return bytes >= head_bytes + (MIN_GAIN_PAGES + 1) * page_bytes();
}

static size_t total_bytes(const paged_t *paged)
{
    return paged->frames * pcm_frame_bytes(paged->format);
}

/* Page 0 is the system's page that holds the first sample, after this many bytes of another's. */
static size_t skew(const paged_t *paged)
{
    return (uintptr_t)paged->samples % page_bytes();
}

static size_t page_offset(const paged_t *paged, size_t page)
{
    return page ? MIN(page * page_bytes() - skew(paged), total_bytes(paged)) : 0;
}

static size_t first_page_from(const paged_t *paged, size_t offset)
{
    return howmany(skew(paged) + offset, page_bytes());
}

/* The pages that hold any byte of some frames, as a range of page numbers. */
static range_t pages_of(const paged_t *paged, range_t frames)
{
    size_t size = pcm_frame_bytes(paged->format);
    size_t start = frames.start * size, end = MIN(frames.end, paged->frames) * size;
    if (start >= end)
        return (range_t){0};
    return (range_t){(skew(paged) + start) / page_bytes(), first_page_from(paged, end)};
}

static range_t leaving_pages_of(const paged_t *paged, range_t frames)
{
    range_t pages = pages_of(paged, frames);
    return (range_t){MAX(pages.start, paged->leaving.start), MIN(pages.end, paged->leaving.end)};
}

size_t paged_count_pages(const paged_t *paged)
{
    return first_page_from(paged, total_bytes(paged));
}

void paged_init(paged_t *paged, size_t head_bytes, uint8_t *pages)
{
    paged->page_count = paged_count_pages(paged);
    size_t first = MIN(first_page_from(paged, head_bytes), paged->page_count);
    size_t end = MAX((skew(paged) + total_bytes(paged)) / page_bytes(), first);
    paged->leaving = (range_t){first, end};
    paged->head_bytes = page_offset(paged, first);
    paged->tail_offset = page_offset(paged, end);
    paged->pages = memset(pages, FILLED, paged->page_count);
    memset(pages + first, FILLED | SWEEPS, end - first);
    paged->loop_end = paged->frames;
    /* Otherwise the kernel may bring back 2 MiB for each page that is filled. */
    if (first < end && !paged->observed)
        pages_keep_small(paged->samples + paged->head_bytes, (end - first) * page_bytes());
}

static void release(paged_t *paged, range_t pages)
{
    for (size_t page = pages.start; page < pages.end; page++) {
        paged->missing_pages += (paged->pages[page] & FILLED) != 0;
        paged->begun_releases += (paged->pages[page] & BEGUN) != 0;
        paged->pages[page] = 0;
    }
    if (pages.start < pages.end && !paged->observed)
        pages_discard(paged->samples + page_offset(paged, pages.start),
                      (pages.end - pages.start) * page_bytes());
}

void paged_release_from(paged_t *paged, size_t frame)
{
    release(paged, leaving_pages_of(paged, (range_t){frame, paged->frames}));
}

void paged_clear(paged_t *paged)
{
    release(paged, paged->leaving);
    memset(paged->samples, 0, paged->head_bytes);
    memset(paged->samples + paged->tail_offset, 0, total_bytes(paged) - paged->tail_offset);
    memset(paged->pages, 0, paged->page_count);
    paged->missing_pages = paged->page_count;
}

void paged_want(paged_t *paged, range_t range)
{
    range_t pages = leaving_pages_of(paged, range);
    for (size_t page = pages.start; page < pages.end; page++) {
        if (!paged->pages[page] && paged->format.sample_bytes == 1 && !paged->observed)
            memset(paged->samples + page_offset(paged, page), SILENCE_8_BIT, page_bytes());
        paged->pages[page] = (paged->pages[page] & (FILLED | BEGUN)) | SWEEPS;
    }
}

bool paged_sweep(paged_t *paged)
{
    bool remaining = false;
    size_t end = paged->leaving.end;
    for (size_t page = paged->leaving.start; page < end; page++) {
        size_t start = page;
        while (page < end && (paged->pages[page] & SWEEPS_MASK) == 1)
            page++;
        if (page > start)
            release(paged, (range_t){start, page});
        if (page < end && paged->pages[page]) {
            paged->pages[page]--;
            remaining = true;
        }
    }
    return remaining;
}

range_t paged_first_gap(const paged_t *paged, range_t range, size_t most_bytes)
{
    range_t pages = pages_of(paged, range);
    while (pages.start < pages.end && paged->pages[pages.start] & FILLED)
        pages.start++;
    if (pages.start >= pages.end)
        return (range_t){0};
    /* One page less leaves room for the frames that straddle either end. */
    size_t most = most_bytes / page_bytes() / (paged->format.sample_bytes == 1 ? 2 : 1) - 1;
    size_t end = pages.start + 1;
    while (end < pages.end && end - pages.start < most && !(paged->pages[end] & FILLED))
        end++;
    size_t size = pcm_frame_bytes(paged->format);
    return (range_t){page_offset(paged, pages.start) / size,
                     howmany(page_offset(paged, end), size)};
}

range_t paged_whole_pages(const paged_t *paged, range_t range)
{
    size_t size = pcm_frame_bytes(paged->format);
    size_t first = range.start ? first_page_from(paged, range.start * size) : 0;
    size_t end = range.end < paged->frames ? (skew(paged) + range.end * size) / page_bytes()
                                           : paged->page_count;
    return first < end ? (range_t){range.start, howmany(page_offset(paged, end), size)}
                       : (range_t){0};
}

/* Exact for samples that were widened; those of compact storage are rounded. */
static void narrow(uint8_t *to, const int16_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = (uint8_t)MIN((from[i] + 0x8080) >> 8, UINT8_MAX);
}

bool paged_fill_on(paged_t *paged, size_t begun, range_t range, const void *stored)
{
    size_t size = pcm_frame_bytes(paged->format);
    size_t missing = paged->missing_pages;
    range_t pages = pages_of(paged, range);
    for (size_t page = pages.start; page < pages.end; page++) {
        size_t offset = page_offset(paged, page), end = page_offset(paged, page + 1);
        bool is_first = offset / size == begun, completed = end <= range.end * size;
        if (paged->pages[page] & FILLED || offset < begun * size || !(completed || is_first))
            continue;
        bool leaves = page >= paged->leaving.start && page < paged->leaving.end;
        paged->pages[page] = (uint8_t)((paged->pages[page] & BEGUN) | (completed ? FILLED : BEGUN) |
                                       (leaves ? SWEEPS : 0));
        paged->missing_pages -= completed;
        if (paged->observed)
            continue;
        offset = MAX(offset, range.start * size);
        size_t from = offset - range.start * size, bytes = MIN(end, range.end * size) - offset;
        if (paged->format.sample_bytes == 1)
            narrow(paged->samples + offset, (const int16_t *)stored + from, bytes);
        else
            memcpy(paged->samples + offset, (const uint8_t *)stored + from, bytes);
    }
    return paged->missing_pages < missing;
}

bool paged_fill(paged_t *paged, range_t range, const void *stored)
{
    return paged_fill_on(paged, range.start, range, stored);
}

void paged_copy_out(const paged_t *paged, range_t range, void *stored)
{
    size_t size = pcm_frame_bytes(paged->format);
    const uint8_t *from = paged->samples + range.start * size;
    size_t bytes = (range.end - range.start) * size;
    if (paged->format.sample_bytes != 1)
        memcpy(stored, from, bytes);
    else
        for (size_t i = 0; i < bytes; i++)
            ((int16_t *)stored)[i] = (int16_t)((from[i] - SILENCE_8_BIT) * 256);
}

size_t paged_missing_bytes(const paged_t *paged)
{
    return paged->missing_pages * page_bytes();
}

size_t paged_filled_bytes(const paged_t *paged)
{
    return (paged->page_count - paged->missing_pages) * page_bytes();
}
