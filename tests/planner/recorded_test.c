/* The planner's promises on the recorded games. */
#include "tests/planner/recorded.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

static void need_traces(void)
{
    if (!test_data_path("traces"))
        cr_skip("STREAMD_TEST_DATA is not set");
}

Test(recorded, lateness_and_reads_meet_their_targets)
{
    need_traces();
    for (const recorded_target_t *target = recorded_targets; target->game; target++) {
        recorded_case_t run = {target->game, target->budget_percent, "learned", "hdd",
                               .unlearned = false};
        recorded_score_t learned = recorded_simulate(&run);
        run.policy = "lru";
        recorded_score_t lru = recorded_simulate(&run);
        cr_expect_leq(100 * learned.late / learned.uses, target->late_percent,
                      "%s at %g%%: %g late", run.game, run.budget, learned.late);
        cr_expect_leq(learned.short_bytes_read, target->reads_of_lru * lru.short_bytes_read,
                      "%s at %g%% reads too much", run.game, run.budget);
    }
}

Test(recorded, an_empty_database_is_no_worse_than_gdsf)
{
    need_traces();
    for (const recorded_target_t *target = recorded_targets; target->game; target++) {
        recorded_case_t run = {target->game, target->budget_percent, "learned", "hdd",
                               .unlearned = true};
        double late = recorded_simulate(&run).late;
        run.policy = "gdsf";
        cr_expect_leq(late, recorded_simulate(&run).late, "%s at %g%%", run.game, run.budget);
    }
}

Test(recorded, on_a_disc_that_cannot_keep_up_it_still_beats_gdsf)
{
    need_traces();
    for (int unlearned = 0; unlearned < 2; unlearned++) {
        double late = recorded_simulate(&(recorded_case_t){"megaglest", 10, "learned", "disc",
                                                           .unlearned = unlearned})
                          .late;
        cr_expect_lt(late, recorded_simulate(&(recorded_case_t){"megaglest", 10, "gdsf", "disc",
                                                                .unlearned = true})
                               .late);
    }
}

Test(recorded, compact_and_declared_sounds_meet_their_targets)
{
    need_traces();
    for (const compact_target_t *target = compact_targets; target->run.game; target++) {
        recorded_score_t score = recorded_simulate(&target->run);
        cr_expect_leq(100 * score.late / score.uses, target->late_percent, "%s: %g late",
                      recorded_name(&target->run), score.late);
    }
}
