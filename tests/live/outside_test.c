/* Memory that games keep outside the heap, from their reports to status and top. */
#include "tests/live/fixture.h"

#include <criterion/criterion.h>

#define KIB INT64_C(1024)

Test(outside, adds_up_over_calls_and_clients_and_survives_a_new_daemon)
{
    daemon_t daemon = daemon_start(NULL);
    streamd_client *first = daemon_client(&daemon, NULL), *second = daemon_client(&daemon, NULL);
    cr_expect(!strstr(ctl_text(&daemon, ARGS("top", "--once")), "on the GPU"));
    streamd_report_memory(first, STREAMD_KIND_TERRAIN, 300 * KIB, 512 * KIB);
    streamd_report_memory(first, STREAMD_KIND_TERRAIN, -100 * KIB, 0);
    streamd_report_memory(first, STREAMD_KIND_AUTO, 10 * KIB, 0);
    streamd_report_memory(second, STREAMD_KIND_ANIMATION, 40 * KIB, 8 * KIB);
    streamd_report_memory(second, STREAMD_KIND_SOUND, -5, 0);
    cr_expect_eq(streamd_report_memory(first, 9, 1, 1), STREAMD_ERROR_ARGUMENT);
    cr_expect_eq(streamd_report_memory(first, 0, INT64_MAX, 1), STREAMD_ERROR_ARGUMENT);

    streamd_counters counters = {.size = sizeof counters};
    streamd_get_counters(first, &counters);
    cr_expect(counters.game_bytes == 210 * KIB && counters.gpu_bytes == 512 * KIB);
    const json_t *status = ctl_json(&daemon, ARGS("status"));
    cr_expect_eq(number_at(status, "game_bytes"), 250 * KIB);
    cr_expect_eq(number_at(status, "outside_by_kind.animation.gpu_bytes"), 8 * KIB);
    cr_expect_eq(number_at(status, "outside_by_kind.other.game_bytes"), 10 * KIB);
    const char *line = "250.0 KiB in the game, 520.0 KiB on the GPU";
    cr_expect(strstr(ctl_text(&daemon, ARGS("status")), line));
    cr_expect(strstr(ctl_text(&daemon, ARGS("top", "--once")), line));

    streamd_close(second);
    daemon_stop(&daemon);
    daemon = daemon_start(NULL);
    WAIT_UNTIL(streamd_flush(first) == STREAMD_OK &&
               daemon_number(&daemon, "game_bytes") == 210 * KIB);
    streamd_close(first);
    WAIT_UNTIL(daemon_number(&daemon, "gpu_bytes") == 0);
    daemon_stop(&daemon);
}
