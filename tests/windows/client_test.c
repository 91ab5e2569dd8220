/* Threads and moves, beside the daemon and embedded. */
#include "tests/client/churn.h"
#include "tests/client/host.h"
#include "tests/support/workload.h"

#include <criterion/criterion.h>

static churn_t churn;

Test(client, a_reader_never_gets_a_wrong_byte_while_the_heap_turns_over)
{
    churn_prepare(&churn, 2 << 20);
    streamd_client *client = host_open(2 << 20, NULL);
    churn_start(&churn, client);
    uint64_t seed = 1, reads = 0;
    WAIT_UNTIL((reads += churn_verify(&churn, &seed)) > 100 && churn.loads >= 100);
    churn_stop(&churn);
    host_close(client);
}

Test(client, a_game_that_does_everything_is_served_and_learned_from)
{
    workload_write_assets();
    workload_t game = {.client = host_open(2 << 20, NULL), .random = 1};
    workload_run(&game, 200);
    workload_end(&game);
    host_close(game.client);
    cr_assert_geq(database_uses(scratch_path("stats.db")), 100);
}
