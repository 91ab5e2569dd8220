/* Each test runs a stand-in game on the real OpenAL and through `streamd --drop-in`, and compares.
 */
#include "tests/support/check.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <sndfile.h>
#include <string.h>
#include <unistd.h>

#define RANDOM STREAMD_BIN_DIR "/../tests/dropin_random"
#define SCRIPT STREAMD_BIN_DIR "/../tests/dropin_script"
#define LOADER STREAMD_BIN_DIR "/../tests/dropin_loader"
#define NO_FLAGS ARGS("--drop-in")
#define PAGED_SOUNDS 16

static void set_up(void)
{
    setenv("ALSOFT_DRIVERS", "null", 1);
    setenv("ALSOFT_LOGLEVEL", "0", 1);
    setenv("XDG_CONFIG_HOME", scratch_path("config"), 1);
    setenv("XDG_DATA_HOME", scratch_path("data"), 1);
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    setenv("STREAMD_SOCKET", scratch_path("socket"), 1);
    setenv("SOUNDS", scratch_path("cache/streamd/test/sounds"), 1);
    setenv("STREAMCTL", STREAMCTL, 1);
    /* Our library comes before ASan's, and is also preloaded into the shell. */
    setenv("ASAN_OPTIONS", "abort_on_error=1:verify_asan_link_order=0:detect_leaks=0", 1);
}

TestSuite(drop_in, .init = set_up);

static outcome_t run_through(const char *const *flags, const char *const *game)
{
    const char *arguments[32] = {STREAMD, "--game", "test"};
    size_t count = 3;
    while (*flags)
        arguments[count++] = *flags++;
    arguments[count++] = "--";
    while (*game)
        arguments[count++] = *game++;
    return process_run(arguments);
}

static void assert_same_lines(const char *real, const char *ours)
{
    size_t same = 0;
    while (real[same] && real[same] == ours[same])
        same++;
    if (real[same] == ours[same])
        return;
    while (same && real[same - 1] != '\n')
        same--;
    cr_assert_fail("the real library gives\n%.*s\nand the drop-in\n%.*s",
                   (int)strcspn(real + same, "\n"), real + same, (int)strcspn(ours + same, "\n"),
                   ours + same);
}

/* Returns what streamd printed. */
static const char *assert_same(const char *const *flags, const char *const *game)
{
    outcome_t real = process_run(game);
    outcome_t ours = run_through(flags, game);
    cr_assert(real.status == 0 && real.out_size, "%s", real.err);
    cr_assert_eq(ours.status, 0, "%s", ours.err);
    assert_same_lines(real.out, ours.out);
    cr_assert(!strstr(ours.err, "out of memory"), "%s", ours.err);
    return ours.err;
}

/* A figure of the last run, or one of its counts of buffers that passed through. */
static double last_run(const char *key)
{
    json_t *run = json_load_file(scratch_path("cache/streamd/test/sounds/last-run.json"), 0, NULL);
    cr_assert(run);
    double value =
        json_number_at(json_object_get(run, key) ? run : json_object_get(run, "passed"), key);
    json_decref(run);
    return value;
}

static const char *only_match(const char *pattern)
{
    glob_t found;
    cr_assert(!glob(scratch_path("%s", pattern), 0, NULL, &found) && found.gl_pathc == 1, "%s",
              pattern);
    char *path = scratch_keep(strdup(found.gl_pathv[0]));
    globfree(&found);
    return path;
}

Test(drop_in, random_calls_agree_on_a_first_run_and_a_second)
{
    assert_same(NO_FLAGS, ARGS((RANDOM), "1", "3", "1500"));
    cr_assert_geq(last_run("stored_sounds"), PAGED_SOUNDS);
    assert_same(NO_FLAGS, ARGS((RANDOM), "10", "12", "1000"));
    cr_assert_gt(last_run("found_sounds"), 500);
    cr_assert_gt(last_run("heap_read_bytes") + last_run("file_read_bytes"), 20e6);
    cr_assert(last_run("queued") && last_run("format") && last_run("small") &&
              last_run("accessed"));
}

Test(drop_in, random_calls_agree_in_the_smallest_heap_and_when_only_measuring)
{
    assert_same(ARGS("--drop-in", "--budget", "16K"), ARGS((RANDOM), "30", "3", "1000"));
    const char *summary = assert_same(ARGS("--drop-in=measure"), ARGS((RANDOM), "40", "3", "1000"));
    cr_assert(strstr(summary, "would take"));
}

Test(drop_in, a_sound_leaves_memory_unless_only_measuring)
{
    for (int run = 0; run < 2; run++) {
        const char *out = run_through(NO_FLAGS, ARGS((SCRIPT), "load", "music")).out;
        cr_assert(!strncmp(out, "music ", 6) && strtol(out + 6, NULL, 10) < 8, "%s", out);
        cr_assert_eq(last_run(run ? "found_sounds" : "stored_sounds"), PAGED_SOUNDS + 1);
    }
    outcome_t measured = run_through(ARGS("--drop-in=measure"), ARGS((SCRIPT), "load", "music"));
    cr_assert_geq(strtol(measured.out + 6, NULL, 10), 31, "%s", measured.out);
    cr_assert(strstr(measured.err, "streamd --drop-in --game test -- "), "%s", measured.err);
    cr_assert_lt(last_run("game_bytes"), 4e6);
}

Test(drop_in, threads_with_contexts_of_their_own_agree)
{
    assert_same(NO_FLAGS, ARGS((SCRIPT), "load", "threads"));
}

Test(drop_in, the_game_plays_on_when_the_daemon_dies)
{
    const char *const *game = ARGS((SCRIPT), "load", "play", "kill-daemon", "play", "threads");
    const char *real = process_run(game).out;
    cr_assert_eq(run_through(NO_FLAGS, game).status, 128 + 9);
    char *ours = NULL;
    WAIT_UNTIL((free(ours), strstr(ours = file_read(scratch_path("process/out"), NULL), "done")));
    assert_same_lines(real, scratch_keep(ours));
}

Test(drop_in, the_game_keeps_the_sounds_that_a_full_disk_refuses)
{
    const char *summary = assert_same(NO_FLAGS, ARGS((SCRIPT), "fill-disk", "load", "play"));
    cr_assert(strstr(summary, "cannot write to") && last_run("no_space") &&
              last_run("stored_sounds"));
    cr_assert_neq(process_run(ARGS("sh", "-c", "ls $SOUNDS/*.part")).status, 0);
}

Test(drop_in, the_folder_is_held_to_the_cap)
{
    assert_same(NO_FLAGS, ARGS((SCRIPT), "load", "play"));
    scratch_write_text("cache/streamd/test/sounds/mine.wav", "not streamd's");
    const char *summary =
        assert_same(ARGS("--drop-in", "--cache-size", "2M"), ARGS((SCRIPT), "load", "play"));
    cr_assert(strstr(summary, "--cache-size") && last_run("no_space"));
    const char *bytes =
        process_run(ARGS("sh", "-c", "cat $SOUNDS/mine.wav >&2 && cat $SOUNDS/* | wc -c")).out;
    cr_assert(strtol(bytes, NULL, 10) > 500000 && strtol(bytes, NULL, 10) < 2 << 20, "%s", bytes);
}

Test(drop_in, a_cache_that_cannot_be_made_loses_no_sound)
{
    const char *file = scratch_write_text("file", "");
    const char *summary =
        assert_same(ARGS("--drop-in", "--cache", file), ARGS((SCRIPT), "load", "play"));
    cr_assert(strstr(summary, "16 with no room in the cache"), "%s", summary);
}

Test(drop_in, damaged_or_deleted_files_lose_no_sound)
{
    assert_same(NO_FLAGS, ARGS((SCRIPT), "load"));
    const char *damage = "truncate -s 30000 $SOUNDS/0016-* && "
                         "dd if=/dev/zero of=$(echo $SOUNDS/0015-*) seek=90 count=99 conv=notrunc";
    cr_assert_eq(process_run(ARGS("sh", "-c", damage)).status, 0);
    assert_same(NO_FLAGS, ARGS((SCRIPT), "load", "play"));
    cr_assert_eq(last_run("stored_sounds"), 2);
    assert_same(NO_FLAGS, ARGS((SCRIPT), "load", "!rm -f $SOUNDS/*", "play"));
}

Test(drop_in, child_processes_work_too)
{
    assert_same(NO_FLAGS,
                ARGS((SCRIPT), "load", "play", ("!" SCRIPT " load play"), "fork", "play"));
    cr_assert_eq(last_run("plays"), 4 * PAGED_SOUNDS);
}

Test(drop_in, dlopen_finds_it_by_name_and_by_path)
{
    const char *newer = getenv("STREAMD_EXPECT_CALLBACKS") ? getenv("LD_PRELOAD") : NULL;
    setenv("STREAMD_TEST_OPENAL", newer ? newer : SYSTEM_OPENAL, 1);
    assert_same(NO_FLAGS, ARGS((SCRIPT), "dlopen", "load", "play"));
}

Test(drop_in, dlsym_finds_only_the_calls_that_the_real_library_has)
{
    assert_same(NO_FLAGS, ARGS((SCRIPT), "newer-calls"));
}

Test(drop_in, a_source_is_set_up_and_played_while_another_thread_uploads)
{
    outcome_t outcome = run_through(NO_FLAGS, ARGS((SCRIPT), "load", "play-during-upload"));
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);
    assert_same_lines(process_run(ARGS((SCRIPT), "load", "play")).out, outcome.out);
}

/* ALSA's file plugin stands in for a microphone. */
Test(drop_in, captured_samples_are_the_same_and_can_be_played)
{
    static uint8_t samples[200000];
    for (size_t i = 0; i < sizeof samples; i++)
        samples[i] = pattern_byte(1, i);
    char settings[4200];
    snprintf(settings, sizeof settings,
             "pcm.default { type file slave.pcm { type null } file /dev/null infile \"%s\" }\n",
             scratch_write("microphone.raw", samples, sizeof samples));
    setenv("ALSA_CONFIG_PATH", scratch_write_text("alsa.conf", settings), 1);
    setenv("ALSOFT_DRIVERS", "alsa", 1);
    const char *const *game = ARGS((SCRIPT), "load", "capture", "play");
    char expected[32];
    snprintf(expected, sizeof expected, "captured %02x%02x, error 0", samples[201], samples[200]);
    outcome_t real = process_run(game);
    cr_assert(strstr(real.out, expected), "%s%s", real.out, real.err);
    assert_same(NO_FLAGS, game);
    cr_assert_eq(last_run("stored_sounds"), PAGED_SOUNDS + 1);
}

Test(drop_in, a_library_named_like_openal_is_not_taken_for_it)
{
    setenv("STREAMD_TEST_WRAPPER", WRAPPER, 1);
    assert_same(NO_FLAGS, ARGS((SCRIPT), "wrapper", "load", "play"));
}

Test(drop_in, an_old_library_in_the_runpath_is_found_and_shows_no_extension)
{
    unsetenv("LD_PRELOAD"); /* which holds the newer OpenAL in one run of this suite */
    cr_assert_str_eq(process_run(ARGS((LOADER), "libopenal.so.1")).out, "old 0 0\n");
    assert_same(NO_FLAGS, ARGS((LOADER), "libopenal.so.1"));
    assert_same(NO_FLAGS, ARGS((LOADER), "libopenal.so"));
}

Test(drop_in, calls_that_bypass_the_hooks_make_everything_pass_through)
{
    assert_same(NO_FLAGS, ARGS((SCRIPT), "load", "direct", "play"));
    cr_assert_eq(last_run("unsupported"), getenv("STREAMD_EXPECT_CALLBACKS") ? PAGED_SOUNDS : 0);
}

Test(drop_in, a_burst_is_a_context_that_the_next_run_recognises)
{
    const char *entered = "?$STREAMCTL contexts --game test | grep -o '16-sounds-[0-9a-f]*'";
    outcome_t first =
        run_through(NO_FLAGS, ARGS((SCRIPT), "load", "play", entered, "play", "unload"));
    cr_assert_eq(first.status, 0, "%s", first.err);
    const char *twice = "?$STREAMCTL contexts --game test --json | tr -d ' \n' | "
                        "grep -q '16-sounds-[^}]*\"visits\":2'";
    outcome_t second = run_through(NO_FLAGS, ARGS((SCRIPT), "load-most", "play", twice));
    cr_assert_eq(second.status, 0, "%s", second.err);
    cr_assert(strstr(first.err, "nothing is learned") &&
              strstr(second.err, "chosen from the last run"));
}

/* Runs the command that the summary gives after `label`. */
static outcome_t follow_advice(const char *summary, const char *label)
{
    const char *line = strstr(summary, label);
    cr_assert(line, "%s", summary);
    line = strstr(line, ": ") + 2;
    char command[4096];
    snprintf(command, sizeof command, "PATH=" STREAMD_BIN_DIR ":$PATH; %.*s",
             (int)strcspn(line, "\n"), line);
    return process_run(ARGS("sh", "-c", command));
}

Test(drop_in, the_commands_in_the_summary_work)
{
    const char *summary = assert_same(ARGS("--drop-in", "--record", scratch_path("my traces")),
                                      ARGS((SCRIPT), "load-real-time", "play-real-time"));
    cr_assert(strstr(summary, "loaded 258.4 KiB of static sound in 1 buffer,"), "%s", summary);
    only_match("cache/streamd/test/sounds/0001-1.500s-2ch-s16-44100hz-*.wav");
    outcome_t advice = follow_advice(summary, "to size the heap");
    cr_assert_eq(advice.status, 0, "%s", advice.err);
    outcome_t played = follow_advice(summary, "to hear a sound");
    cr_assert_eq(played.status, 0, "%s", played.err);
}

/* Whether OpenAL's WAV writer recorded the real-time sound with no frame missing. */
static bool was_heard_whole(void)
{
    SF_INFO format = {0};
    SNDFILE *file = sf_open(scratch_path("heard.wav"), SFM_READ, &format);
    cr_assert(file && format.channels == 2);
    size_t heard = 0;
    for (float frame[2]; sf_readf_float(file, frame, 1);)
        heard += frame[0] * frame[0] + frame[1] * frame[1] > 1e-12F;
    sf_close(file);
    return heard >= 66150;
}

static void record_in_real_time(void)
{
    char settings[4200];
    snprintf(settings, sizeof settings,
             "frequency=44100\nchannels=stereo\nsample-type=float32\nhrtf=false\n"
             "output-limiter=false\n[wave]\nfile=%s\n",
             scratch_path("heard.wav"));
    setenv("ALSOFT_CONF", scratch_write_text("alsoft.conf", settings), 1);
    setenv("ALSOFT_DRIVERS", "wave", 1);
}

/* A busy machine may make it late, but never without saying so. */
Test(drop_in, a_sound_plays_whole_in_real_time_or_counts_as_late)
{
    record_in_real_time();
    assert_same(ARGS("--drop-in", "--device", "hdd"),
                ARGS((SCRIPT), "load-real-time", "play-real-time"));
    cr_assert(last_run("late_plays") || was_heard_whole());
    /* The head is rounded up to a page, and the partial page at the end never leaves. */
    int kept_by_larger_pages = 2 * (getpagesize() - 4096);
    cr_assert(last_run("late_plays") ||
              last_run("heap_read_bytes") > 200000 - kept_by_larger_pages);
    cr_assert_eq(last_run("file_read_bytes"), 0);
}

Test(drop_in, an_exit_handler_can_play_a_whole_sound)
{
    record_in_real_time();
    assert_same(NO_FLAGS, ARGS((SCRIPT), "play-at-exit", "load-real-time"));
    cr_assert(was_heard_whole());
}

Test(drop_in, a_frozen_daemon_is_bypassed_unless_its_device_is_modelled)
{
    const char *const *game =
        ARGS((SCRIPT), "load-real-time", "freeze-daemon", "play-real-time", "thaw-daemon");
    record_in_real_time();
    cr_assert_eq(run_through(ARGS("--drop-in", "--device", "hdd"), game).status, 0);
    cr_assert(last_run("late_plays") == 1 && !was_heard_whole());
    cr_assert_eq(run_through(NO_FLAGS, game).status, 0);
    cr_assert(last_run("late_plays") || (was_heard_whole() && last_run("file_read_bytes") > 50000));
}

Test(drop_in, bad_usage_and_a_silent_game_are_explained)
{
    outcome_t outcome = process_run(ARGS((STREAMD), "--drop-in"));
    cr_assert(outcome.status == 2 && strstr(outcome.err, "needs a game"));
    outcome = run_through(ARGS("--drop-in=fast"), ARGS("true"));
    cr_assert(outcome.status == 2 && strstr(outcome.err, "--drop-in=measure"));
    outcome = run_through(NO_FLAGS, ARGS("sh", "-c", "exit 7"));
    cr_assert(outcome.status == 7 && strstr(outcome.err, "opened no OpenAL context"));
}
