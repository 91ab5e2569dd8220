/* The allocator against a model that is nothing but an owner for each unit of the heap. */
#include "daemon/core/heap/heap.h"
#include "tests/support/check.h"

#include <criterion/criterion.h>

#define UNITS 512
#define EXTENTS 96

typedef struct modelled {
    heap_t heap;
    extent_t extents[EXTENTS];
    bool placed[EXTENTS];
    extent_t *owners[UNITS];
} modelled_t;

static void paint(modelled_t *it, const extent_t *extent, const extent_t *from, extent_t *to)
{
    cr_assert_leq(extent->offset + extent->bytes, UNITS);
    for (uint64_t unit = extent->offset; unit < extent->offset + extent->bytes; unit++) {
        cr_assert_eq(it->owners[unit], from);
        it->owners[unit] = to;
    }
}

/* The most free units in one stretch, which any extent ends or, with `sliding`, only a fixed one.
 */
static uint64_t model_room(const modelled_t *it, bool sliding)
{
    uint64_t most = 0, run = 0;
    for (size_t unit = 0; unit < UNITS; unit++) {
        const extent_t *owner = it->owners[unit];
        run = !owner ? run + 1 : sliding && !owner->fixed ? run : 0;
        most = run > most ? run : most;
    }
    return most;
}

static void slide_window(modelled_t *it, heap_window_t window)
{
    for (extent_t *extent; (extent = heap_window_next(&window));) {
        cr_assert_not(extent->fixed);
        paint(it, extent, extent, NULL);
        heap_reshape(&it->heap, extent, heap_slid_offset(extent), extent->bytes);
        paint(it, extent, NULL, extent);
    }
}

static bool place(modelled_t *it, extent_t *extent, uint64_t units, heap_end_t end)
{
    bool fits = model_room(it, false) >= units;
    cr_assert_eq(heap_has_gap(&it->heap, units), fits);
    if (!fits) {
        heap_window_t window;
        bool found = heap_find_window(&it->heap, units, &window);
        cr_assert_eq(found, model_room(it, true) >= units);
        if (!found)
            return false;
        slide_window(it, window);
    }
    cr_assert(heap_place(&it->heap, extent, units, end));
    paint(it, extent, NULL, extent);
    return true;
}

static void run_scenario(uint64_t seed)
{
    static modelled_t it;
    it = (modelled_t){0};
    heap_init(&it.heap, UNITS);
    for (int step = 0; step < 1500; step++) {
        size_t i = random_below(&seed, EXTENTS);
        extent_t *extent = &it.extents[i];
        if (it.placed[i]) {
            paint(&it, extent, extent, NULL);
            heap_remove(&it.heap, extent);
            it.placed[i] = false;
        } else {
            uint64_t units = 1 + random_below(&seed, random_below(&seed, 4) ? 16 : 100);
            extent->fixed = random_below(&seed, 12) == 0;
            it.placed[i] = place(&it, extent, units, random_below(&seed, 2));
        }
        cr_assert(heap_check(&it.heap));
    }

    for (size_t i = 0; i < EXTENTS; i++)
        it.extents[i].fixed = false;
    slide_window(&it, heap_whole_window(&it.heap));
    cr_assert(heap_is_compact(&it.heap));
    cr_assert_eq(model_room(&it, false), it.heap.free_bytes);

    for (size_t i = 0; i < EXTENTS; i++)
        if (it.placed[i])
            heap_remove(&it.heap, &it.extents[i]);
    cr_assert(heap_place(&it.heap, &it.extents[0], UNITS, HEAP_HIGH));
}

Test(heap, fails_only_where_the_model_has_no_room_between_fixed_extents)
{
    for (uint64_t seed = 1; seed <= 20; seed++)
        run_scenario(seed);
}

Test(heap, a_large_heap_finds_a_short_window_far_from_its_first_hole)
{
    enum {
        COUNT = 8000,
        FAR = 6000
    };
    static heap_t heap;
    static extent_t extents[COUNT];
    heap_init(&heap, (uint64_t)COUNT * 4096);
    for (size_t i = 0; i < COUNT; i++)
        cr_assert(heap_place(&heap, &extents[i], 4096, HEAP_LOW));
    for (size_t i = 1; i < FAR; i += 200)
        heap_reshape(&heap, &extents[i], extents[i].offset, 2048);
    heap_remove(&heap, &extents[FAR]);
    heap_remove(&heap, &extents[FAR + 2]);
    heap_window_t window;
    cr_assert(heap_find_window(&heap, 8192, &window));
    cr_expect(window.after == &extents[FAR - 1] && window.last == &extents[FAR + 1]);

    extents[FAR + 1].fixed = true;
    cr_assert(heap_find_window(&heap, 8192, &window));
    for (extent_t *next; (next = heap_window_next(&window));) {
        cr_assert_not(next->fixed);
        heap_reshape(&heap, next, heap_slid_offset(next), next->bytes);
    }
    cr_expect(heap_has_gap(&heap, 8192) && heap_check(&heap));
    cr_expect_not(heap_find_window(&heap, heap.free_bytes, &window));
}

Test(heap, each_end_packs_toward_itself_and_fills_its_own_holes_first)
{
    heap_t heap;
    extent_t low[3], high[3];
    heap_init(&heap, 100);
    for (uint64_t i = 0; i < 3; i++) {
        cr_assert(heap_place(&heap, &low[i], 10, HEAP_LOW) && low[i].offset == 10 * i);
        cr_assert(heap_place(&heap, &high[i], 10, HEAP_HIGH) && high[i].offset == 90 - 10 * i);
    }
    heap_remove(&heap, &low[1]);
    heap_remove(&heap, &high[1]);
    cr_assert(heap_place(&heap, &high[1], 4, HEAP_HIGH));
    cr_assert(heap_place(&heap, &low[1], 4, HEAP_LOW));
    cr_expect_eq(high[1].offset, 86);
    cr_expect_eq(low[1].offset, 10);
}
