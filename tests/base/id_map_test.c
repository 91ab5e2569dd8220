#include "base/id_map.h"
#include "tests/support/check.h"

#include <criterion/criterion.h>

Test(id_map, agrees_with_an_array_under_random_changes)
{
    enum {
        OBJECTS = 3000
    };
    static uint64_t ids[OBJECTS];
    static bool present[OBJECTS];
    id_map_t map = {0};
    uint64_t seed = 1;
    size_t count = 0;
    for (size_t i = 1; i < OBJECTS; i++)
        ids[i] = i % 2 ? i : random_next(&seed);
    for (int step = 0; step < 100000; step++) {
        size_t i = random_below(&seed, OBJECTS);
        CHECK(id_map_find(&map, ids[i]) == (present[i] ? &ids[i] : NULL));
        if (present[i])
            CHECK(id_map_remove(&map, ids[i]) == &ids[i]);
        else
            id_map_add(&map, &ids[i]);
        count += (present[i] = !present[i]) ? 1 : -1;
    }
    cr_expect_eq(map.count, count);
    id_map_clear(&map, NULL);
}

static void count_visit(void *object, void *user)
{
    (void)object;
    ++*(size_t *)user;
}

/* The second factor is the inverse of the hash's multiplier. The hashes are then 1, 2, 3..., which
 * no split can part. */
Test(id_map, keeps_numbers_through_splits_even_if_all_hashes_begin_alike)
{
    enum {
        IDS = 20000
    };
    static const uint64_t factors[] = {0x2545f4914f6cdd1dU, 0xf1de83e19937733dU};
    for (size_t round = 0; round < 2; round++) {
        id_map_t map = {0};
        for (uint64_t i = 1; i <= IDS; i++)
            CHECK(id_map_set_number(&map, i * factors[round], 1) &&
                  id_map_set_number(&map, i * factors[round], i));
        for (uint64_t i = 1; i <= IDS + 100; i++)
            CHECK(id_map_number(&map, i * factors[round]) == (i <= IDS ? i : 0));
        size_t visited = 0;
        id_map_each(&map, count_visit, &visited);
        cr_expect(visited == IDS && map.count == IDS);
        cr_expect_leq(map.bits, round ? 13 : 6);
        id_map_clear(&map, NULL);
    }
}
