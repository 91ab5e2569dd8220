#include "client/dropin/paged.h"

#include "base/memory.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* A page's byte is FILLED, plus the number of sweeps that it has left. */
#define FILLED 0x80
#define SWEEPS 2
#define SWEEPS_MASK 0x7f

#define MIN_GAIN_PAGES 1
#define SILENCE_8_BIT 0x80

static size_t page_bytes(void)
{
    return (size_t)getpagesize();
}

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

static size_t page_offset(const paged_t *paged, size_t page)
{
    return paged->head_bytes + page * page_bytes();
}

/* The pages that hold any byte of some frames, as a range of page numbers. */
static range_t pages_of(const paged_t *paged, range_t frames)
{
    size_t size = pcm_frame_bytes(paged->format);
    size_t start = MAX(frames.start * size, paged->head_bytes) - paged->head_bytes;
    size_t end = MAX(frames.end * size, paged->head_bytes) - paged->head_bytes;
    if (start >= end)
        return (range_t){0};
    return (range_t){start / page_bytes(), MIN(howmany(end, page_bytes()), paged->page_count)};
}

void paged_init(paged_t *paged, size_t head_bytes)
{
    uintptr_t address = (uintptr_t)paged->samples;
    size_t bytes = paged->frames * pcm_frame_bytes(paged->format);
    paged->head_bytes = roundup(address + head_bytes, page_bytes()) - address;
    paged->page_count = (bytes - paged->head_bytes) / page_bytes();
    paged->pages =
        memset(NEW_ARRAY(uint8_t, paged->page_count), FILLED | SWEEPS, paged->page_count);
    paged->loop_end = paged->frames;
    /* Otherwise the kernel may bring back 2 MiB for each page that is filled. */
    if (!paged->observed)
        madvise(paged->samples + paged->head_bytes, paged->page_count * page_bytes(),
                MADV_NOHUGEPAGE);
}

void paged_free(paged_t *paged)
{
    free(paged->pages);
    *paged = (paged_t){0};
}

static void release(paged_t *paged, range_t pages)
{
    for (size_t page = pages.start; page < pages.end; page++) {
        paged->missing_pages += (paged->pages[page] & FILLED) != 0;
        paged->pages[page] = 0;
    }
    if (pages.start < pages.end && !paged->observed)
        madvise(paged->samples + page_offset(paged, pages.start),
                (pages.end - pages.start) * page_bytes(), MADV_DONTNEED);
}

void paged_release_from(paged_t *paged, size_t frame)
{
    release(paged, pages_of(paged, (range_t){frame, paged->frames}));
}

void paged_want(paged_t *paged, range_t range)
{
    range_t pages = pages_of(paged, range);
    for (size_t page = pages.start; page < pages.end; page++) {
        if (!paged->pages[page] && paged->format.sample_bytes == 1 && !paged->observed)
            memset(paged->samples + page_offset(paged, page), SILENCE_8_BIT, page_bytes());
        paged->pages[page] = (paged->pages[page] & FILLED) | SWEEPS;
    }
}

bool paged_sweep(paged_t *paged)
{
    bool remaining = false;
    for (size_t page = 0; page < paged->page_count; page++) {
        size_t start = page;
        while (page < paged->page_count && (paged->pages[page] & SWEEPS_MASK) == 1)
            page++;
        if (page > start)
            release(paged, (range_t){start, page});
        if (page < paged->page_count && paged->pages[page]) {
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
    size_t end = MAX(range.end * size, paged->head_bytes) - paged->head_bytes;
    end = page_offset(paged, end / page_bytes());
    return end >= range.start * size + page_bytes() && end <= range.end * size
               ? (range_t){range.start, howmany(end, size)}
               : (range_t){0};
}

/* Exact for samples that were widened; those of compact storage are rounded. */
static void narrow(uint8_t *to, const int16_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = (uint8_t)MIN((from[i] + 0x8080) >> 8, UINT8_MAX);
}

bool paged_fill(paged_t *paged, range_t range, const void *stored)
{
    size_t size = pcm_frame_bytes(paged->format);
    size_t missing = paged->missing_pages;
    range_t pages = pages_of(paged, range);
    for (size_t page = pages.start; page < pages.end; page++) {
        size_t offset = page_offset(paged, page);
        if (paged->pages[page] & FILLED || offset < range.start * size ||
            offset + page_bytes() > range.end * size)
            continue;
        paged->pages[page] = FILLED | SWEEPS;
        paged->missing_pages--;
        size_t from = offset - range.start * size;
        if (paged->observed)
            continue;
        if (paged->format.sample_bytes == 1)
            narrow(paged->samples + offset, (const int16_t *)stored + from, page_bytes());
        else
            memcpy(paged->samples + offset, (const uint8_t *)stored + from, page_bytes());
    }
    return paged->missing_pages < missing;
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
