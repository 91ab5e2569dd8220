/* The example that has all three kinds of asset in one heap. */
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <unistd.h>

static const char example[] = STREAMD_BIN_DIR "/example-world";

Test(world, streams_every_kind_and_learns)
{
    outcome_t outcome = process_run(ARGS(example, "--png", scratch_path("pictures"), "--seconds=3",
                                         "--size=240x135", "--count=60", "--budget=3M"));
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    int late[2], uses[3];
    for (int run = 0; run < 2; run++) {
        const char *line = strstr(outcome.out, run ? "run 2:" : "run 1:");
        cr_assert(line, "%s", outcome.out);
        cr_assert_eq(sscanf(line,
                            "run %*d: %d late uses: %*d of %d sounds, %*d of %d clips, %*d of %d",
                            &late[run], &uses[0], &uses[1], &uses[2]),
                     4);
        cr_expect(uses[0] > 4 && uses[1] > 0 && uses[2] > 10, "%s", line);
        cr_expect(strstr(line, "mixed to a peak"));
    }
    /* No read from the modelled disk can meet a low latency, so the first run is sure to be late.
     */
    cr_expect_lt(late[1], late[0], "%s", outcome.out);
    cr_expect_eq(access(scratch_path("pictures/run2-pass.png"), R_OK), 0);

    double streamed = 0, everything = 0;
    const char *sums = strstr(outcome.out, "in all");
    cr_assert(sums && sscanf(sums, "in all %lf MiB %lf MiB", &streamed, &everything) == 2);
    cr_expect_gt(streamed, 3 + 10, "%s", outcome.out);
#ifndef __SANITIZE_ADDRESS__ /* whose shadow memory would count as the daemon's */
    cr_expect_lt(streamed, everything, "%s", outcome.out);
#endif
}

Test(world, a_bad_heightmap_is_named)
{
    outcome_t outcome = process_run(ARGS(example, "--png", scratch_path("pictures"), "--heightmap",
                                         scratch_write_text("notes.png", "no picture")));
    cr_expect_eq(outcome.status, 1);
    cr_expect(strstr(outcome.err, "notes.png: it is not a PNG"), "%s", outcome.err);
}
