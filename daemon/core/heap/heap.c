#include "daemon/core/heap/heap.h"

#include <assert.h>
#include <stddef.h>

/* Once a window is known, the search for a better one is bounded, so that it stays short in a heap
 * of any size. */
#define WINDOW_SEARCH_EXTENTS 1024
/* Looking at one more extent takes about as long as moving so many bytes. */
#define LOOK_BYTES 512
/* In a heap of more extents than that, the search first looks this far to each side of a few of the
 * largest holes. */
#define NEARBY_EXTENTS 24
#define NEARBY_HOLES 2
#define BEST_FIT_CANDIDATES 8

static uint64_t gap_above(const extent_t *extent)
{
    return extent->above->offset - extent->offset - extent->bytes;
}

/* Four bins to each power of two. */
static unsigned bin_of(uint64_t bytes)
{
    if (bytes < 4)
        return (unsigned)bytes;
    unsigned power = 63 - (unsigned)__builtin_clzll(bytes);
    unsigned bin = 4 * power + (unsigned)(bytes >> (power - 2) & 3);
    return bin < HEAP_BINS ? bin : HEAP_BINS - 1;
}

static void refile(heap_t *heap, extent_t *extent)
{
    if (extent->filed)
        LIST_REMOVE(extent, hole);
    extent->filed = extent != heap->last_low && gap_above(extent);
    if (extent->filed)
        LIST_INSERT_HEAD(&heap->holes[extent->end][bin_of(gap_above(extent))], extent, hole);
    if (gap_above(extent) && extent->end == HEAP_LOW && extent->offset <= heap->packed_low->offset)
        heap->packed_low = extent;
    if (gap_above(extent) && extent->end == HEAP_HIGH &&
        extent->offset >= heap->packed_high->offset)
        heap->packed_high = extent->above;
}

static void count_in_zones(heap_t *heap, const extent_t *extent, bool add)
{
    uint64_t end = extent->offset + extent->bytes;
    for (uint64_t from = extent->offset, to; from < end; from = to) {
        uint64_t zone = from >> heap->zone_shift;
        to = (zone + 1) << heap->zone_shift;
        uint32_t bytes = (uint32_t)((to < end ? to : end) - from);
        heap->zones[zone][extent->end] += add ? bytes : -bytes;
    }
}

void heap_init(heap_t *heap, uint64_t bytes)
{
    *heap = (heap_t){.last_low = &heap->bottom,
                     .packed_low = &heap->bottom,
                     .packed_high = &heap->top,
                     .free_bytes = bytes};
    heap->bottom = (extent_t){.above = &heap->top, .end = HEAP_LOW};
    heap->top = (extent_t){.below = &heap->bottom, .offset = bytes, .end = HEAP_HIGH};
    while (bytes > (uint64_t)HEAP_ZONES << heap->zone_shift)
        heap->zone_shift++;
}

static extent_t *find_hole(heap_t *heap, uint64_t bytes, heap_end_t end)
{
    extent_t *best = NULL;
    for (unsigned bin = bin_of(bytes); !best && bin < HEAP_BINS; bin++) {
        unsigned fitting = 0;
        for (extent_t *each = LIST_FIRST(&heap->holes[end][bin]);
             each && fitting < BEST_FIT_CANDIDATES; each = LIST_NEXT(each, hole)) {
            if (gap_above(each) == bytes)
                return each;
            if (gap_above(each) < bytes)
                continue;
            fitting++;
            if (!best || gap_above(each) < gap_above(best))
                best = each;
        }
    }
    return best;
}

static extent_t *find_gap(heap_t *heap, uint64_t bytes, heap_end_t end)
{
    extent_t *below = find_hole(heap, bytes, end);
    if (!below && gap_above(heap->last_low) >= bytes)
        below = heap->last_low;
    return below ? below : find_hole(heap, bytes, end == HEAP_LOW ? HEAP_HIGH : HEAP_LOW);
}

bool heap_has_gap(heap_t *heap, uint64_t bytes)
{
    return find_gap(heap, bytes, HEAP_LOW) != NULL;
}

bool heap_place(heap_t *heap, extent_t *extent, uint64_t bytes, heap_end_t end)
{
    assert(bytes > 0);
    extent_t *below = find_gap(heap, bytes, end);
    if (!below)
        return false;
    bool in_middle = below == heap->last_low;
    extent->end = in_middle ? (uint8_t)end : below->end;
    extent->offset =
        extent->end == HEAP_LOW ? below->offset + below->bytes : below->above->offset - bytes;
    extent->bytes = bytes;
    extent->filed = false;
    extent->below = below;
    extent->above = below->above;
    below->above = extent->above->below = extent;
    if (in_middle && end == HEAP_LOW)
        heap->last_low = extent;
    heap->free_bytes -= bytes;
    heap->extent_count++;
    count_in_zones(heap, extent, true);
    refile(heap, below);
    refile(heap, extent);
    return true;
}

void heap_remove(heap_t *heap, extent_t *extent)
{
    if (extent->filed)
        LIST_REMOVE(extent, hole);
    extent->below->above = extent->above;
    extent->above->below = extent->below;
    if (heap->last_low == extent)
        heap->last_low = extent->below;
    if (heap->packed_low == extent)
        heap->packed_low = extent->below;
    if (heap->packed_high == extent)
        heap->packed_high = extent->above;
    heap->free_bytes += extent->bytes;
    heap->extent_count--;
    count_in_zones(heap, extent, false);
    refile(heap, extent->below);
}

void heap_reshape(heap_t *heap, extent_t *extent, uint64_t offset, uint64_t bytes)
{
    assert(offset >= extent->below->offset + extent->below->bytes);
    assert(offset + bytes <= extent->above->offset);
    heap->free_bytes += extent->bytes - bytes;
    count_in_zones(heap, extent, false);
    extent->offset = offset;
    extent->bytes = bytes;
    count_in_zones(heap, extent, true);
    refile(heap, extent->below);
    refile(heap, extent);
}

uint64_t heap_slid_offset(const extent_t *extent)
{
    return extent->end == HEAP_LOW ? extent->offset - gap_above(extent->below)
                                   : extent->offset + gap_above(extent);
}

/* The stretch that has all the gaps. */
heap_window_t heap_whole_window(heap_t *heap)
{
    while (heap->packed_low != heap->last_low && !gap_above(heap->packed_low))
        heap->packed_low = heap->packed_low->above;
    while (heap->packed_high->below != heap->last_low && !gap_above(heap->packed_high->below))
        heap->packed_high = heap->packed_high->below;
    return (heap_window_t){heap->packed_low, heap->packed_high->below};
}

typedef struct window_search {
    uint64_t bytes;
    uint64_t best_cost;
    heap_window_t best;
} window_search_t;

/* Tries the windows from `after` up to just below `end`. */
static void search_stretch(window_search_t *search, extent_t *after, const extent_t *end)
{
    uint64_t gaps = 0;
    uint64_t cost = 0;
    uint64_t looks = 0;
    for (extent_t *last = after; last != end; last = last->above) {
        if (last->fixed) {
            after = last;
            gaps = cost = 0;
        }
        cost += last == after ? 0 : last->bytes;
        gaps += gap_above(last);
        while (after != last && gaps - gap_above(after) >= search->bytes) {
            gaps -= gap_above(after);
            after = after->above;
            cost -= after->bytes;
        }
        if (gaps >= search->bytes && cost < search->best_cost) {
            search->best_cost = cost;
            search->best = (heap_window_t){after, last};
        }
        looks += search->best_cost != UINT64_MAX;
        if (looks == WINDOW_SEARCH_EXTENTS || looks * LOOK_BYTES >= search->best_cost)
            break;
    }
}

/* The stretch reaches to each side until it has enough gaps, and at least NEARBY_EXTENTS far. */
static void search_around(window_search_t *search, extent_t *hole)
{
    extent_t *after = hole, *end = hole->above;
    uint64_t gaps = gap_above(hole);
    for (unsigned i = 0; i < (gaps < search->bytes ? WINDOW_SEARCH_EXTENTS : NEARBY_EXTENTS); i++) {
        if (after->below) {
            after = after->below;
            gaps += gap_above(after);
        }
        if (end->above) {
            gaps += gap_above(end);
            end = end->above;
        }
    }
    search_stretch(search, after, end);
}

static void search_around_largest_holes(heap_t *heap, window_search_t *search)
{
    unsigned holes = 0;
    for (unsigned bin = bin_of(search->bytes) + 1; bin-- > 0 && holes < NEARBY_HOLES;)
        for (unsigned side = 0; side < 2; side++)
            for (extent_t *each = LIST_FIRST(&heap->holes[side][bin]); each && holes < NEARBY_HOLES;
                 each = LIST_NEXT(each, hole), holes++)
                search_around(search, each);
}

bool heap_find_window(heap_t *heap, uint64_t bytes, heap_window_t *window)
{
    window_search_t search = {bytes, .best_cost = UINT64_MAX};
    if (heap->extent_count > WINDOW_SEARCH_EXTENTS && heap->free_bytes >= bytes)
        search_around_largest_holes(heap, &search);
    if (search.best_cost == UINT64_MAX) {
        extent_t *first = heap_whole_window(heap).after;
        search_stretch(&search, first, heap->packed_high);
    }
    *window = search.best;
    return search.best_cost != UINT64_MAX;
}

extent_t *heap_window_next(heap_window_t *window)
{
    if (window->after == window->last)
        return NULL;
    if (window->after->above->end == HEAP_LOW)
        return window->after = window->after->above;
    window->last = window->last->below;
    return window->last->above;
}

bool heap_is_compact(const heap_t *heap)
{
    return gap_above(heap->last_low) == heap->free_bytes;
}

bool heap_check(const heap_t *heap)
{
    uint64_t free_bytes = 0;
    size_t holes = 0;
    heap_end_t end = HEAP_LOW;
    for (const extent_t *each = &heap->bottom; each != &heap->top; each = each->above) {
        if (each->above->below != each || each->offset + each->bytes > each->above->offset ||
            each->end != end || each->filed != (each != heap->last_low && gap_above(each)))
            return false;
        if (gap_above(each) && (each->above->offset <= heap->packed_low->offset ||
                                each->offset >= heap->packed_high->offset))
            return false;
        free_bytes += gap_above(each);
        holes += each->filed;
        end = each == heap->last_low ? HEAP_HIGH : end;
    }
    for (unsigned side = 0; side < 2; side++)
        for (unsigned bin = 0; bin < HEAP_BINS; bin++)
            for (const extent_t *each = LIST_FIRST(&heap->holes[side][bin]); each;
                 each = LIST_NEXT(each, hole), holes--)
                if (each->end != side || bin_of(gap_above(each)) != bin)
                    return false;
    return end == HEAP_HIGH && free_bytes == heap->free_bytes && holes == 0;
}
