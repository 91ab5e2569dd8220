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
