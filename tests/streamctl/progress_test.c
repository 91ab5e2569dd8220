#include "tools/streamctl/progress.h"

#include <criterion/criterion.h>
#include <criterion/redirect.h>

/* A replay goes on after its last event, for as long as sounds play. */
Test(progress, a_log_says_100_percent_once, .init = cr_redirect_stderr)
{
    progress_t progress = {.label = "Replaying"};
    for (int done = 0; done < 5; done++) {
        progress.next_us = 0;
        progress_show(&progress, done, 1);
    }
    cr_expect_stderr_eq_str("Replaying: 100%\n");
}
