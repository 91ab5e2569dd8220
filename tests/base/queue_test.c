#include "base/queue.h"

#include <criterion/criterion.h>

Test(queue, a_walk_gives_the_lowest_keys_in_order)
{
    queue_t queue = {0};
    queue_node_t nodes[101] = {0};
    cr_expect_null(queue_walk(&queue, &(queue_walk_t){0}));
    for (size_t count = 1; count <= 101; count++) {
        size_t key = count * 37 % 101;
        queue_put(&queue, &nodes[key], (double)key);
        queue_walk_t walk = {0};
        for (size_t i = 0, steps = 0; i < 101 && steps < QUEUE_WALK_STEPS; i++)
            if (nodes[i].place) {
                cr_assert_eq(queue_walk(&queue, &walk), &nodes[i]);
                steps++;
            }
        cr_assert_null(queue_walk(&queue, &walk));
    }
    queue_free(&queue);
}
