/* The samples of a real OpenAL buffer, of which only some pages are in memory.
 *
 * The buffer keeps its full length, so OpenAL itself answers every query about it. Its head, and
 * the partial page at its end, stay once they are filled. Any other page is filled when a source
 * nears it, and is given back to the system by the second sweep after it was last wanted. The mixer
 * reads meanwhile: a filled page is never written, and a missing one is silence. One thread at a
 * time. The drop-in and the feeder both build on it. */
#ifndef STREAMD_CLIENT_OPENAL_PAGED_H
#define STREAMD_CLIENT_OPENAL_PAGED_H

#include "schema/drop_in.h"

/* Frames from `start` up to `end`. */
typedef struct range {
    size_t start;
    size_t end;
} range_t;

typedef struct paged {
    uint8_t *samples; /* OpenAL's storage */
    pcm_format_t format;
    size_t frames;
    size_t loop_start;
    size_t loop_end;
    bool observed; /* only keep the accounts: the samples are never touched */

    size_t head_bytes;  /* up to the first page that can leave */
    size_t tail_offset; /* just past the last */
    range_t leaving;    /* the numbers of those pages */
    size_t page_count;
    uint8_t *pages;
    size_t missing_pages;
    size_t
        begun_releases; /* counts the pages given back that paged_fill_on had written a part of */
} paged_t;

size_t pcm_frame_bytes(pcm_format_t format);

/* As streamd stores it: 8-bit samples are widened to 16. */
pcm_format_t pcm_stored_format(pcm_format_t format);

/* Whether a buffer of `bytes` would give back enough pages to be worth its records. */
bool paged_can_gain(size_t bytes, size_t head_bytes);

/* For these two, the caller has set the fields up to `observed`. `pages` is paged_count_pages
 * bytes, which the caller frees. Every page starts as filled. */
size_t paged_count_pages(const paged_t *paged);
void paged_init(paged_t *paged, size_t head_bytes, uint8_t *pages);

/* Makes every page missing, the head and the end too. Not for 8-bit samples. */
void paged_clear(paged_t *paged);

/* Gives back at once every page from `frame` on. */
void paged_release_from(paged_t *paged, size_t frame);

void paged_want(paged_t *paged, range_t range);

/* Returns whether any page still waits for a later sweep. */
bool paged_sweep(paged_t *paged);

/* The frames that would fill the first run of missing pages in `range`, up to `most_bytes` of
 * stored samples. Empty if none is missing. */
range_t paged_first_gap(const paged_t *paged, range_t range, size_t most_bytes);

/* Cuts `range` back to the end of the last page that it covers whole. Empty if there is none. */
range_t paged_whole_pages(const paged_t *paged, range_t range);

/* Fills the missing pages that `range` covers whole, from frames in the stored format. Returns
 * whether there was one. */
bool paged_fill(paged_t *paged, range_t range, const void *stored);

/* The same for a gap whose frames from `begun` up to `range` earlier calls have written. If `range`
 * ends within the gap's first page, it is written, and that page still counts as missing. */
bool paged_fill_on(paged_t *paged, size_t begun, range_t range, const void *stored);

/* The reverse of paged_fill, for filled frames. */
void paged_copy_out(const paged_t *paged, range_t range, void *stored);

/* In whole pages. */
size_t paged_filled_bytes(const paged_t *paged);
size_t paged_missing_bytes(const paged_t *paged);

#endif
