/* Acts out a trace against the daemon, and checks every byte of every use. */
#include "base/memory.h"
#include "base/text_builder.h"
#include "tests/client/reading.h"
#include "tools/trace/trace.h"

#include <criterion/criterion.h>

#define SOUNDS 24
#define USES 120

typedef struct play {
    streamd_handle cursor;
    uint64_t sound;
    size_t offset;
} play_t;

static size_t frames_of(uint64_t sound)
{
    return 2000 + 130 * sound * sound;
}

static const char *write_game(void)
{
    text_builder_t trace = {0};
    builder_add(&trace, "time_ms,event,context,asset,latency\n0,enter,level,,\n");
    uint64_t seed = 4;
    for (unsigned i = 0; i < SOUNDS; i++)
        scratch_write_wav(scratch_keep(text_format("assets/%u.wav", i)), i, frames_of(i), 1, 44100);
    for (unsigned i = 0; i < USES; i++)
        builder_format(&trace, "%u,use,,%u.wav,low\n", 20 * i,
                       (unsigned)random_below(&seed, SOUNDS));
    return scratch_write_text("trace.csv", scratch_keep(trace.text));
}

/* Returns whether it has ended. */
static bool advance(streamd_client *client, play_t *play)
{
    int16_t samples[2048];
    size_t frames;
    streamd_status status = streamd_cursor_read(client, play->cursor, samples, 2048, &frames);
    CHECK(status >= 0 && matches_pattern(samples, play->sound, play->offset, 2 * frames));
    play->offset += 2 * frames;
    if (status != STREAMD_END)
        return false;
    CHECK(play->offset == 2 * frames_of(play->sound));
    streamd_release(client, play->cursor);
    return true;
}

static void act_out(streamd_client *client, const trace_t *trace)
{
    play_t plays[USES];
    size_t playing = 0, next = 0;
    for (int64_t start = clock_now_us(); next < trace->event_count || playing;
         streamd_flush(client)) {
        CHECK(clock_now_us() - start < 120000000);
        const trace_event_t *event = &trace->events[next];
        bool due = next < trace->event_count && clock_now_us() - start >= event->time_us;
        if (due && playing < 8 && event->asset) {
            streamd_use use = {.asset = client_asset(client, event->asset->text, 0),
                               .latency = STREAMD_LATENCY_LOW};
            plays[playing] = (play_t){.sound = strtoul(event->asset->text, NULL, 10)};
            CHECK(streamd_open_cursor(client, &use, NULL, 0, &plays[playing++].cursor) >= 0);
            next++;
        } else if (due && !event->asset) {
            client_enter_loaded(client, event->context->text);
            next++;
        }
        for (size_t i = playing; i-- > 0;)
            if (advance(client, &plays[i]))
                plays[i] = plays[--playing];
        clock_sleep_until_us(clock_now_us() + 1000);
    }
}

Test(replay, every_byte_is_right_on_a_first_run_and_a_learned_one)
{
    trace_t *trace = trace_read(write_game(), &(failure_t){""});
    cr_assert(trace && trace->use_count == USES);
    for (int run = 0; run < 2; run++) {
        daemon_t daemon = daemon_start(ARGS("--budget", "1M", "--device", "hdd"));
        streamd_client *client = daemon_client(&daemon, NULL);
        act_out(client, trace);
        streamd_close(client);
        daemon_stop(&daemon);
    }
    cr_expect_eq(database_uses(scratch_path("stats.db")), 2 * USES);
}
