/* The checker itself, on the usual small programs whose outcomes under C11 are known. */
#include "tests/orderings/instrument.h"

#include <criterion/criterion.h>

static atomic_int x, y;
static int plain, seen[4];
static memory_order store_order, load_order, fence_order;

#define STORE(object, value) atomic_store_explicit(&(object), value, store_order)
#define LOAD(object) atomic_load_explicit(&(object), load_order)
#define FENCE() atomic_thread_fence(fence_order)
#define THREAD(name, steps)                                                                        \
    static void name(void)                                                                         \
    {                                                                                              \
        steps;                                                                                     \
    }

#define RELAXED memory_order_relaxed, memory_order_relaxed
#define PAIRED memory_order_release, memory_order_acquire
#define SEQ_CST memory_order_seq_cst, memory_order_seq_cst
#define NO_FENCE memory_order_relaxed

static verdict_t run(scenario_t scenario, memory_order store, memory_order load, memory_order fence)
{
    store_order = store;
    load_order = load;
    fence_order = fence;
    return checker_run(&scenario, NULL);
}

THREAD(note_seen, checker_reach(1U << (seen[0] | seen[1] << 1 | seen[2] << 2 | seen[3] << 3)))

THREAD(send, STORE(x, 1); FENCE(); STORE(y, 1))
THREAD(receive, seen[0] = LOAD(y); FENCE(); seen[1] = LOAD(x))

Test(checker, a_flag_can_be_seen_before_its_message)
{
    /* The receiver is first, so it has to wait for the stores. */
    scenario_t scenario = {{receive, send}, .afterwards = note_seen};
    cr_expect_eq(run(scenario, RELAXED, NO_FENCE).outcomes, 0xf);
    cr_expect_eq(run(scenario, RELAXED, NO_FENCE).executions, 4);
    cr_expect_eq(run(scenario, RELAXED, memory_order_release).outcomes, 0xf);
    cr_expect_eq(run(scenario, RELAXED, memory_order_acquire).outcomes, 0xf);
    cr_expect_eq(run(scenario, RELAXED, memory_order_acq_rel).outcomes, 0xd);
    cr_expect_eq(run(scenario, PAIRED, NO_FENCE).outcomes, 0xd);
}

THREAD(x_then_y, STORE(x, 1); FENCE(); seen[0] = LOAD(y))
THREAD(y_then_x, STORE(y, 1); FENCE(); seen[1] = LOAD(x))

Test(checker, two_threads_can_miss_each_others_stores)
{
    scenario_t scenario = {{x_then_y, y_then_x}, .afterwards = note_seen};
    cr_expect_eq(run(scenario, PAIRED, memory_order_acq_rel).outcomes, 0xf);
    cr_expect_eq(run(scenario, memory_order_seq_cst, memory_order_acquire, NO_FENCE).outcomes, 0xf);
    cr_expect_eq(run(scenario, SEQ_CST, NO_FENCE).outcomes, 0xe);
    cr_expect_eq(run(scenario, RELAXED, memory_order_seq_cst).outcomes, 0xe);
}

THREAD(set_x, STORE(x, 1))
THREAD(set_y, STORE(y, 1))
THREAD(receive_reversed, seen[2] = LOAD(x); FENCE(); seen[3] = LOAD(y))

Test(checker, two_readers_can_disagree_on_the_order_of_stores)
{
    scenario_t scenario = {{receive, set_x, receive_reversed, set_y}, .afterwards = note_seen};
    cr_expect_eq(run(scenario, PAIRED, NO_FENCE).outcomes, 0xffff);
    cr_expect_eq(run(scenario, SEQ_CST, NO_FENCE).outcomes, 0xffff & ~(1U << 5));
    cr_expect_eq(run(scenario, RELAXED, memory_order_seq_cst).outcomes, 0xffff & ~(1U << 5));
}

THREAD(write_x_first, STORE(x, 1); STORE(y, 2))
THREAD(write_y_first, STORE(y, 1); STORE(x, 2))
THREAD(note_last, checker_reach(1U << ((LOAD(x) - 1) | (LOAD(y) - 1) << 1)))

Test(checker, both_first_stores_can_come_last)
{
    scenario_t scenario = {{write_x_first, write_y_first}, .afterwards = note_last};
    cr_expect_eq(run(scenario, PAIRED, NO_FENCE).outcomes, 0xf);
    cr_expect_eq(run(scenario, SEQ_CST, NO_FENCE).outcomes, 0xe);
}

THREAD(read_twice, seen[0] = LOAD(x); seen[1] = LOAD(x))
THREAD(add_one, (void)atomic_fetch_add_explicit(&x, 1, memory_order_relaxed))
THREAD(expect_three, EXPECT(LOAD(x) == 3))

Test(checker, one_location_has_one_order)
{
    scenario_t reading = {{read_twice, set_x}, .afterwards = note_seen};
    cr_expect_eq(run(reading, RELAXED, NO_FENCE).outcomes, 0xd);
    scenario_t adding = {{add_one, add_one, add_one}, .afterwards = expect_three};
    verdict_t verdict = run(adding, RELAXED, NO_FENCE);
    cr_expect(!verdict.failure && verdict.executions == 6);
}

THREAD(read_and_leave, seen[0] = plain; STORE(x, 1))
THREAD(reuse, plain = 0)
THREAD(reuse_once_left, if (LOAD(x)) reuse())

Test(checker, a_read_that_is_not_ordered_before_a_write_is_a_race)
{
    scenario_t scenario = {.threads = {read_and_leave, reuse_once_left}};
    cr_expect(run(scenario, memory_order_relaxed, memory_order_acquire, NO_FENCE).failure);
    cr_expect(run(scenario, memory_order_release, memory_order_relaxed, NO_FENCE).failure);
    cr_expect_not(run(scenario, PAIRED, NO_FENCE).failure);
}
