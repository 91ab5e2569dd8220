/* The two-ended allocator. It deals in offsets only, and its state lies outside the heap.
 *
 * Extents are linked in address order between two sentinels and never overlap. Every low extent
 * lies below every high one, and the gap between the two groups is the middle. Any other gap is a
 * hole of the end that it lies in, filed by size under the extent below it. heap_check tests all of
 * this. */
#ifndef STREAMD_CORE_HEAP_H
#define STREAMD_CORE_HEAP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

typedef enum heap_end {
    HEAP_LOW,
    HEAP_HIGH
} heap_end_t;

typedef struct extent {
    struct extent *below;
    struct extent *above;
    LIST_ENTRY(extent) hole;
    uint64_t offset;
    uint64_t bytes;
    uint8_t end;
    bool filed;
    bool fixed; /* it cannot move now; the owner sets this */
} extent_t;

#define HEAP_BINS 160
#define HEAP_ZONES 1024

typedef struct heap {
    extent_t bottom;
    extent_t top;
    extent_t *last_low;
    extent_t *packed_low;  /* there is no gap below this one */
    extent_t *packed_high; /* nor above this one */
    uint64_t free_bytes;
    uint32_t extent_count;
    LIST_HEAD(hole_list, extent) holes[2][HEAP_BINS];
    /* The bytes that each end has in each equal stretch, so that a map needs no walk. */
    unsigned zone_shift;
    uint32_t zones[HEAP_ZONES][2];
} heap_t;

/* A stretch of extents, from above `after` through `last`, whose gaps add up to what was asked. */
typedef struct heap_window {
    extent_t *after;
    extent_t *last;
} heap_window_t;

void heap_init(heap_t *heap, uint64_t bytes);

/* Places an extent in a hole at its own end, the middle, or a hole at the other end, trying them in
 * that order. False if no gap is large enough. */
bool heap_place(heap_t *heap, extent_t *extent, uint64_t bytes, heap_end_t end);
void heap_remove(heap_t *heap, extent_t *extent);

/* Changes where an extent lies, between its neighbours. A move first stretches it over both places.
 */
void heap_reshape(heap_t *heap, extent_t *extent, uint64_t offset, uint64_t bytes);

/* Where an extent would lie after sliding toward its own end. */
uint64_t heap_slid_offset(const extent_t *extent);

/* Finds a window that gives a gap of `bytes` for few bytes moved. False if fixed extents are in the
 * way, or too little is free. */
bool heap_find_window(heap_t *heap, uint64_t bytes, heap_window_t *window);

/* The next extent of the window to slide, which leaves the window; NULL when the gap is open. */
extent_t *heap_window_next(heap_window_t *window);

/* The window of the whole heap: sliding all of it compacts to completion. */
heap_window_t heap_whole_window(heap_t *heap);

bool heap_has_gap(heap_t *heap, uint64_t bytes);
bool heap_is_compact(const heap_t *heap);
bool heap_check(const heap_t *heap);

#endif
