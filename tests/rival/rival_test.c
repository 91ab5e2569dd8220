/* A comparison is only fair if every side really plays the walk. This one has three tones: a shot
 * and a loop from a bank, and a loop that is streamed. Each must be heard in the mix. */
#include "base/memory.h"
#include "tests/rival/result.h"

#include <criterion/criterion.h>
#include <math.h>
#include <sndfile.h>

enum {
    RATE = 48000,
    WINDOW = 480
};

static const struct tone {
    const char *name;
    double hertz, seconds;
} tones[] = {{"shot.ogg", 500, 0.25}, {"wind.ogg", 1500, 0.2}, {"music.ogg", 3000, 0.2}};

static const char walk[] = "time_ms,event,context,asset,latency,duration_ms\n"
                           "0,enter,town,,,\n"
                           "100,use,,shot.ogg,high,\n"
                           "100,use,,wind.ogg,high,2000\n"
                           "100,use,,music.ogg,high,2000\n"
                           "1500,use,,shot.ogg,high,\n"
                           "2500,leave,town,,,\n";

static void write_tone(const struct tone *tone)
{
    SF_INFO format = {
        .samplerate = RATE, .channels = 1, .format = SF_FORMAT_OGG | SF_FORMAT_VORBIS};
    SNDFILE *file = sf_open(scratch_path("zones/%s", tone->name), SFM_WRITE, &format);
    for (int i = 0; i < tone->seconds * RATE; i++)
        sf_write_double(file, &(double){0.5 * sin(2 * M_PI * tone->hertz * i / RATE)}, 1);
    sf_close(file);
}

static double seconds_heard(const char *way, double hertz)
{
    SF_INFO format = {0};
    SNDFILE *file = sf_open(scratch_path("out/%s.wav", way), SFM_READ, &format);
    cr_assert(file && format.channels == 2 && format.samplerate == RATE);
    double frames[WINDOW][2], seconds = 0;
    while (sf_readf_double(file, frames[0], WINDOW) == WINDOW) {
        double real = 0, imaginary = 0;
        for (int i = 0; i < WINDOW; i++) {
            real += frames[i][0] * cos(2 * M_PI * hertz * i / RATE);
            imaginary += frames[i][0] * sin(2 * M_PI * hertz * i / RATE);
        }
        seconds += hypot(real, imaginary) / WINDOW > 0.01 ? (double)WINDOW / RATE : 0;
    }
    sf_close(file);
    return seconds;
}

Test(rival, every_way_plays_the_whole_walk)
{
    for (size_t i = 0; i < COUNT_OF(tones); i++)
        write_tone(&tones[i]);
    for (int run = 1; run <= 4; run++)
        scratch_write_text(scratch_keep(text_format("walks/walk-%d.csv.gz", run)), walk);
    scratch_write_text("walks/banks.csv", "context,asset,latency\ntown,shot.ogg,low\n"
                                          "town,wind.ogg,med\ntown,music.ogg,high\n");
    setenv("STREAMD_GAME_FILES", scratch_path("."), 1);
    setenv("RIVAL_WAV", "1", 1);
    const char *ways[] = {"by-zone", "from-disk", "compact"};
    outcome_t outcome =
        process_run(RIVAL_COMMAND(scratch_path("walks"), ways[0], ways[1], ways[2]));
    cr_assert_eq(outcome.status, 0, "%s", outcome.err);

    for (size_t way = 0; way < COUNT_OF(ways); way++) {
        cr_assert_eq(rival_result(ways[way], "plays"), 4);
        cr_assert_gt(rival_result(ways[way], "pss_kib"), 1024, "the meter counts the program");
        /* Each is played more than once over. How much more depends on how busy the machine is. */
        for (size_t i = 0; i < COUNT_OF(tones); i++)
            cr_assert_gt(seconds_heard(ways[way], tones[i].hertz), tones[i].seconds + 0.05);
    }
    cr_assert_eq(seconds_heard("idle", tones[0].hertz), 0);
}
