/* `streamctl cache` against the real daemon. */
#include "base/memory.h"
#include "tests/client/reading.h"
#include "tests/support/bad_disk.h"
#include "tests/support/daemon.h"

#include <criterion/criterion.h>
#include <string.h>
#include <unistd.h>

#define RATE 8000

static daemon_t running;

static void write_sounds(void)
{
    scratch_write_wav("assets/sfx/a.wav", 1, RATE, 1, RATE);
    scratch_write_wav("assets/sfx/b.wav", 2, RATE, 2, RATE);
    scratch_write_wav("assets/music/c.wav", 3, 3 * RATE, 2, RATE);
}

static void stop(void)
{
    daemon_stop(&running);
}

TestSuite(fill, .init = write_sounds, .fini = stop);

static double fill_number(const char *const *arguments, const char *key)
{
    json_t *fill = daemon_ctl_json(&running, arguments);
    double number = json_number_at(fill, key);
    json_decref(fill);
    return number;
}

Test(fill, stores_as_the_rules_say_unless_it_is_told)
{
    running = daemon_start(ARGS("--store", "compact", "--rule", "music/*=exact"));
    cr_expect_eq(fill_number(ARGS("cache"), "compact"), 2);
    cr_expect_eq(fill_number(ARGS("cache", "--store", "exact"), "cached_bytes"), 18 * RATE);
    cr_expect_eq(fill_number(ARGS("cache", "--store", "compact"), "compact"), 3);
    cr_expect_leq(fill_number(ARGS("cache", "--store", "compact"), "cached_bytes"),
                  0.21 * 18 * RATE);
    cr_expect_eq(daemon_ctl(&running, ARGS("cache", "--store", "small")).status, 2);
}

Test(fill, lists_the_twenty_sounds_that_suffer_most)
{
    for (int i = 0; i < 25; i++)
        scratch_write_wav(scratch_keep(text_format("assets/%d.wav", i)), i, 700, 1, RATE);
    scratch_write_wav("assets/empty.wav", 1, 0, 1, RATE);
    running = daemon_start(NULL);
    json_t *fill = daemon_ctl_json(&running, ARGS("cache", "--store", "compact"));
    const char *text = daemon_ctl(&running, ARGS("cache", "--store", "compact")).out;
    const json_t *worst = json_object_get(fill, "worst");
    cr_assert_eq(json_array_size(worst), 20);
    double last = 0;
    for (size_t i = 0; i < 20; i++) {
        const json_t *sound = json_array_get(worst, i);
        const char *name = json_string_value(json_object_get(sound, "asset"));
        cr_expect(json_number_at(sound, "snr_db") >= last && strcmp(name, "empty.wav") != 0);
        last = json_number_at(sound, "snr_db");
        cr_assert(text = strstr(text, scratch_keep(text_format("%.1f dB  %s\n", last, name))));
    }
    json_decref(fill);
}

Test(fill, names_what_it_passed_over_or_could_not_decode)
{
    scratch_write_text("assets/music/title.XM", "Extended Module: title");
    scratch_write_text("assets/broken.ogg", "not a sound");
    scratch_write_text("assets/readme.txt", "not a sound either");
    running = daemon_start(ARGS("--cache-longest", "2"));
    outcome_t outcome = daemon_ctl(&running, ARGS("cache"));
    cr_expect_eq(outcome.status, 0);
    cr_expect(strstr(outcome.out, "3 sounds are ready") && strstr(outcome.out, "1 is longer"));
    cr_expect(strstr(outcome.err, "passed over 1 sound file") &&
                  strstr(outcome.err, "music/title.XM (tracker music)") &&
                  strstr(outcome.err, "broken.ogg") && !strstr(outcome.err, "readme"),
              "%s", outcome.err);
    cr_expect_eq(fill_number(ARGS("cache"), "cached_bytes"), 6 * RATE);
}

Test(fill, fails_on_a_full_disk_and_resumes_once_that_is_cleared)
{
    setenv(BAD_DISK_VARIABLE, scratch_path("disk/"), 1);
    setenv("LD_PRELOAD", BAD_DISK_LIBRARY, 1);
    setenv("ASAN_OPTIONS", "abort_on_error=1:verify_asan_link_order=0", 1);
    running = daemon_start(NULL);
    unsetenv("LD_PRELOAD");
    const char *full = scratch_write_text("disk/" BAD_DISK_FULL, "");
    outcome_t outcome = daemon_ctl(&running, ARGS("cache"));
    cr_expect(outcome.status == 1 && strstr(outcome.err, "3 sounds could not be written"));
    cr_expect(strstr(outcome.out, "0 sounds are ready"));
    CHECK(!unlink(full));
    cr_expect_eq(fill_number(ARGS("cache"), "cached_bytes"), 18 * RATE);
}

Test(fill, fails_if_the_cache_is_too_small_to_keep_all)
{
    running = daemon_start(ARGS("--cache-size", "120K"));
    outcome_t outcome = daemon_ctl(&running, ARGS("cache"));
    cr_expect_eq(outcome.status, 1, "%s", outcome.err);
}

#define MANY 300
#define BRIEF_FRAMES 400

static const char *brief_name(int number)
{
    return scratch_keep(text_format("bank/sound%03dx.wav", number));
}

static void write_brief(int number, uint64_t seed)
{
    scratch_write_wav(scratch_keep(text_format("assets/%s", brief_name(number))), seed,
                      BRIEF_FRAMES, 1, RATE);
}

Test(fill, a_context_then_gets_its_heads_without_a_seek_for_each)
{
    const char *trace = "time_ms,event,context,asset,latency\n0,enter,level\n";
    for (int i = 0; i < MANY; i++) {
        write_brief(i, i);
        trace = scratch_keep(
            text_format("%s%d,use,,%s,low\n", trace, 5000 + i * 7 % MANY, brief_name(i)));
    }
    running = daemon_start(NULL);
    json_decref(daemon_ctl_json(&running, ARGS("import", scratch_write_text("run.csv", trace))));
    json_decref(daemon_ctl_json(&running, ARGS("cache")));
    daemon_stop(&running);
    write_brief(100, MANY);

    running = daemon_start(ARGS("--device", "hdd"));
    streamd_client *client = daemon_client(&running, NULL);
    client_enter_loaded(client, "level");
    cr_expect_eq(daemon_number(&running, "resident_assets"), MANY);
    cr_expect_lt(daemon_number(&running, "loads"), MANY / 10.0);
    for (int i = 0; i < MANY; i++) {
        streamd_use use = {.asset = client_asset(client, brief_name(i), STREAMD_KIND_SOUND)};
        streamd_handle handle;
        cr_assert_eq(streamd_acquire(client, &use, &handle), STREAMD_OK);
        cr_assert(holds_pattern(client, handle, i == 100 ? MANY : i, 2 * BRIEF_FRAMES));
        streamd_release(client, handle);
    }
    streamd_close(client);
}

Test(fill, an_idle_daemon_writes_the_heads_file_by_itself)
{
    running = daemon_start(NULL);
    cr_assert_eq(daemon_ctl(&running, ARGS("get", "sfx/a.wav")).status, 0);
    WAIT_UNTIL(!access(scratch_path("cache/heads.sdheads"), F_OK));
}
