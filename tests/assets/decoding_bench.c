/* What a first run costs the daemon: 300 Ogg files start at 50 a second, with 64 descriptors, and
 * each plays for a while. Give a folder to play its Ogg files instead of a generated one, and then
 * the seconds for which each is played. */
#include "tests/assets/fixture.h"
#include "tests/bench/report.h"
#include "tests/support/daemon.h"

#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

#define SOUNDS 300
#define START_EVERY_US 20000
#define CHUNK_FRAMES 2048

typedef struct voice {
    streamd_handle handle;
    int64_t began_us; /* when its first frame came; zero before */
    uint64_t frames;
    bool ended;
} voice_t;

typedef struct cost {
    double added_bytes;
    double failed;
} cost_t;

static double play_s = 1;

static void link_sounds(const char *folder)
{
    const char *found = folder ? process_run(ARGS("find", "-L", folder, "-name", "*.ogg")).out
                               : write_tone("tone.ogg", (tone_t){VORBIS, 20 * RATE, .level = 0.5F});
    CHECK(*found);
    const char *line = found;
    for (int i = 0; i < SOUNDS; i++) {
        size_t length = strcspn(line, "\n");
        char *path = realpath(scratch_keep(text_format("%.*s", (int)length, line)), NULL);
        CHECK(path && !symlink(scratch_keep(path), scratch_path("assets/%d.ogg", i)));
        line = line[length] && line[length + 1] ? line + length + 1 : found;
    }
}

/* Reads what is due. A voice that falls behind is heard late, but whole. */
static streamd_status play(streamd_client *client, voice_t *voice)
{
    static int16_t pcm[CHUNK_FRAMES * 8];
    streamd_info info = {.size = sizeof info};
    streamd_status status = streamd_poll(client, voice->handle);
    if (status != STREAMD_OK ||
        (status = streamd_get_info(client, voice->handle, &info)) != STREAMD_OK)
        return status;
    CHECK(info.channels <= 8);
    voice->began_us = voice->began_us ? voice->began_us : clock_now_us();
    double due_s = (double)(clock_now_us() - voice->began_us) / 1e6;
    while (status == STREAMD_OK && (double)voice->frames < fmin(due_s, play_s) * info.sample_rate) {
        size_t got;
        status = streamd_cursor_read(client, voice->handle, pcm, CHUNK_FRAMES, &got);
        voice->frames += got;
    }
    return (double)voice->frames >= play_s * info.sample_rate ? STREAMD_END : status;
}

static cost_t play_all(const daemon_t *daemon)
{
    streamd_client *client = daemon_client(daemon, &(streamd_options){.untracked = true});
    double idle_bytes = (double)process_memory(daemon->process, "RssAnon");
    voice_t voices[SOUNDS] = {0};
    cost_t cost = {0};
    int64_t began_us = clock_now_us();
    for (int started = 0, ended = 0; ended < SOUNDS;) {
        for (; started < SOUNDS && started <= (clock_now_us() - began_us) / START_EVERY_US;
             started++) {
            const char *name = scratch_keep(text_format("%d.ogg", started));
            streamd_use use = {.asset = client_asset(client, name, STREAMD_KIND_SOUND)};
            CHECK(streamd_open_cursor(client, &use, NULL, 0, &voices[started].handle) >= 0);
        }
        for (voice_t *voice = voices; voice < voices + started; voice++) {
            streamd_status status = voice->ended ? STREAMD_OK : play(client, voice);
            if (status >= 0 && status != STREAMD_END)
                continue;
            cost.failed += status < 0;
            voice->ended = true;
            ended++;
            streamd_release(client, voice->handle);
        }
        streamd_flush(client);
        cost.added_bytes =
            fmax(cost.added_bytes, (double)process_memory(daemon->process, "RssAnon") - idle_bytes);
        clock_sleep_until_us(clock_now_us() + 5000);
    }
    streamd_close(client);
    return cost;
}

static void bench(const char *label, const char *store, const char *cache)
{
    struct rlimit usual;
    CHECK(!getrlimit(RLIMIT_NOFILE, &usual) &&
          !setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, usual.rlim_max}));
    daemon_t daemon = daemon_start(ARGS("--budget", "64M", "--store", store, "--cache", cache));
    CHECK(!setrlimit(RLIMIT_NOFILE, &usual));
    cost_t cost = play_all(&daemon);
    daemon_stop(&daemon);
    const figure_t figures[] = {{"memory added", "MiB", cost.added_bytes / (1 << 20), .at_most = 4},
                                {"plays that failed", "plays", cost.failed, .at_most = 0.5},
                                {"cache left in the page cache", "MiB",
                                 (double)resident_bytes("cache/*") / (1 << 20), .at_most = 1}};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        figure_t figure = figures[i];
        figure.name = scratch_keep(text_format("decoding, %s, %s: %s", store, label, figure.name));
        report_figure(&figure);
    }
    process_run(ARGS("rm", "-rf", scratch_path("cache")));
}

int main(int argc, char **argv)
{
    link_sounds(argc > 1 ? argv[1] : NULL);
    play_s = argc > 2 ? strtod(argv[2], NULL) : play_s;
    const char *unusable = scratch_keep(text_format("%s/cache", scratch_write_text("file", "")));
    bench("empty cache", "exact", scratch_path("cache"));
    bench("empty cache", "compact", scratch_path("cache"));
    bench("no cache", "compact", unusable);
    return 0;
}
