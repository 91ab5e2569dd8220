#include "daemon/assets/heads_update.h"
#include "tests/assets/fixture.h"
#include "tests/client/reading.h"

#include <criterion/criterion.h>

static const rule_t all_mono = {"*", .channels = CHANNELS_MONO};

static assets_t *mixing(assets_t *assets)
{
    CHECK(assets_set_rules(assets, &all_mono, 1) && !assets_set_rules(assets, &all_mono, 1));
    return assets;
}

/* The mean of the channels that libsndfile decodes. */
static const int16_t *reference_mix(const char *path, size_t channels, size_t *frames)
{
    int16_t *pcm = reference_decode(path, frames);
    *frames /= 2 * channels;
    for (size_t frame = 0; frame < *frames; frame++) {
        double sum = 0;
        for (size_t channel = 0; channel < channels; channel++)
            sum += pcm[frame * channels + channel];
        pcm[frame] = (int16_t)(sum / (double)channels);
    }
    return pcm;
}

static bool are_close(const int16_t *a, const int16_t *b, size_t count, int tolerance)
{
    for (size_t i = 0; i < count; i++)
        if (abs(a[i] - b[i]) > tolerance)
            return false;
    return true;
}

static void expect_mix(assets_t *assets, const char *path, size_t channels, int tolerance)
{
    size_t frames;
    const int16_t *want = reference_mix(path, channels, &frames);
    opened_t sound = must_open(assets, strrchr(path, '/') + 1, STREAMD_KIND_AUTO);
    cr_assert(sound.format.channels == 1 && sound.format.bytes == 2 * frames, "%s", path);
    int16_t last[100];
    cr_assert_eq(read_range(sound, 2 * frames - sizeof last, last, sizeof last), STREAMD_OK);
    cr_expect(are_close(last, want + frames - 100, 100, tolerance), "the end of %s", path);
    cr_expect(are_close(read_all(sound), want, frames, tolerance), "%s", path);
    source_close(sound.source);
}

Test(mono, is_the_mean_of_the_channels_from_the_file_and_from_the_cache)
{
    const char *wav = scratch_write_wav("root/long.wav", 1, 300001, 2, RATE);
    const char *surround = scratch_write_wav("root/surround.wav", 2, 5000, 6, RATE);
    const char *flac = write_tone("root/long.flac", (tone_t){FLAC, 300000, .level = 0.9F});
    const char *ogg = write_tone("root/short.ogg", (tone_t){VORBIS, 9000, .level = 0.5F});
    for (int pass = 0; pass < 3; pass++) { /* with no cache, an empty one and a filled one */
        assets_t *assets = mixing((pass ? start : start_with)((assets_options_t){0}));
        expect_mix(assets, wav, 2, 0);
        expect_mix(assets, surround, 6, 0);
        expect_mix(assets, flac, 2, 0);
        expect_mix(assets, ogg, 2, 1);
        assets_destroy(assets);
        cr_expect_eq(count_files("cache/*.sdcache"), pass ? 4 : 0);
    }
}

Test(mono, keeps_the_loop_and_is_another_content_than_the_stereo_sound)
{
    write_tone("root/a.wav", (tone_t){WAV, 9000, 0.5F, .loop_start = 100, .loop_end = 8000});
    assets_t *assets = start((assets_options_t){.watch = true});
    opened_t stereo = must_open(assets, "a.wav", STREAMD_KIND_SOUND);
    opened_t mono = must_open(mixing(assets), "a.wav", STREAMD_KIND_SOUND);
    opened_t compact = must_open_compact(assets, "a.wav");
    opened_t blob = must_open(assets, "a.wav", STREAMD_KIND_BLOB);
    cr_expect(stereo.format.channels == 2 && stereo.format.bytes == 36000);
    cr_expect(mono.format.channels == 1 && mono.format.bytes == 18000);
    cr_expect(compact.format.channels == 1 && compact.format.bytes == 18000);
    cr_expect(mono.format.loop_start == 100 && mono.format.loop_end == stereo.format.loop_end);
    cr_expect(mono.format.stamp != stereo.format.stamp &&
              mono.format.stamp == compact.format.stamp);
    cr_expect_eq(blob.format.bytes, file_size(scratch_path("root/a.wav")));

    /* The same samples in a mono file must encode to the same bytes. */
    SNDFILE *file = sf_open(scratch_path("root/b.wav"), SFM_WRITE,
                            &(SF_INFO){.samplerate = RATE, .channels = 1, .format = WAV});
    CHECK(sf_writef_short(file, read_all(mono), 9000) == 9000 && !sf_close(file));
    opened_t other = must_open_compact(assets, "b.wav");
    cr_expect_arr_eq(read_all(compact), read_all(other), format_layout(&other.format).stored_bytes);
    source_t *sources[] = {stereo.source, mono.source, compact.source, blob.source, other.source};
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        source_close(sources[i]);
    assets_destroy(assets);
}

Test(mono, leaves_mono_files_and_those_of_the_drop_in_alone)
{
    const char *buffer = "0001-0.100s-2ch-s16-48000hz-0123456789abcdef.wav";
    scratch_write_wav(scratch_keep(text_format("root/%s", buffer)), 2, 4800, 2, RATE);
    scratch_write_wav("root/a.wav", 1, 1000, 1, RATE);
    assets_t *assets = start((assets_options_t){.watch = true});
    cr_expect(serves_pattern(assets, "a.wav", 1, 2000));
    cr_expect(serves_pattern(mixing(assets), "a.wav", 1, 2000));
    cr_expect_eq(count_files("cache/*.sdcache"), 1);
    cr_expect(serves_pattern(assets, buffer, 2, 19200));
    assets_destroy(assets);
}

Test(mono, a_head_is_served_only_with_the_channels_that_are_wanted)
{
    size_t frames;
    const int16_t *want =
        reference_mix(scratch_write_wav("root/a.wav", 1, 20000, 2, RATE), 2, &frames);
    assets_t *assets = mixing(start((assets_options_t){0}));
    source_close(must_open(assets, "a.wav", STREAMD_KIND_SOUND).source);
    heads_update_t *update = heads_update_create(assets);
    while (heads_update_step(update, true) == HEADS_UNDER_WAY)
        continue;
    heads_update_destroy(update);

    asset_format_t format;
    uint64_t fetched = 0;
    int16_t head[1000];
    source_t *source = assets_open_head(assets, "a.wav", VARIANT_EXACT, &format, &fetched);
    cr_assert(source && format.channels == 1);
    cr_assert(assets_read_head(assets, source, 0, &(struct iovec){head, sizeof head}, 1, &fetched));
    cr_expect_arr_eq(head, want, sizeof head);
    source_close(source);
    cr_expect(assets_set_rules(assets, NULL, 0));
    cr_expect_null(assets_open_head(assets, "a.wav", VARIANT_EXACT, &format, &fetched));
    assets_destroy(assets);
}

static uint32_t described_channels(streamd_client *client, const char *name)
{
    streamd_info info = {0};
    streamd_asset asset = client_asset(client, name, STREAMD_KIND_SOUND);
    return streamd_describe(client, asset, &info) == STREAMD_OK ? info.channels : 0;
}

Test(mono, a_rule_reaches_a_running_game_and_the_tools)
{
    size_t frames, got;
    const int16_t *want =
        reference_mix(scratch_write_wav("assets/sfx/a.wav", 1, 25000, 2, RATE), 2, &frames);
    scratch_write_wav("assets/sfx/wide.wav", 2, 25000, 2, RATE);
    daemon_t daemon = daemon_start(ARGS("--rule", "sfx/*=Mono", "--rule", "*/wide.wav=stereo"));
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_handle wide, mixed;
    WAIT_UNTIL(described_channels(client, "sfx/a.wav") == 1);
    cr_assert_eq(load_named(client, "sfx/a.wav", STREAMD_KIND_SOUND, &mixed), STREAMD_OK);
    cr_assert_eq(load_named(client, "sfx/wide.wav", STREAMD_KIND_SOUND, &wide), STREAMD_OK);
    json_t *filled = daemon_ctl_json(&daemon, ARGS("cache"));
    cr_expect_eq(json_number_at(filled, "cached_bytes"), 50000 + 100000);
    json_decref(filled);

    cr_expect_eq(daemon_ctl(&daemon, ARGS("set", "*/wide.wav", "--channels", "mono")).status, 0);
    cr_expect_eq(daemon_ctl(&daemon, ARGS("set", "sfx/a*", "--channels", "stereo")).status, 0);
    WAIT_UNTIL(described_channels(client, "sfx/wide.wav") == 1 &&
               described_channels(client, "sfx/a.wav") == 2);
    static int16_t copy[25000];
    streamd_read(client, mixed, 0, copy, sizeof copy, &got);
    cr_expect(got == sizeof copy && !memcmp(copy, want, got), "a hold keeps what it had");
    cr_expect(holds_pattern(client, wide, 2, 100000));
    cr_assert_eq(load_named(client, "sfx/a.wav", STREAMD_KIND_SOUND, &mixed), STREAMD_OK);
    cr_expect(holds_pattern(client, mixed, 1, 100000));
    streamd_close(client);
    daemon_stop(&daemon);

    const char *trace = scratch_write_text(
        "trace.csv", "time_ms,event,context,asset\n0,enter,level,\n5,use,,sfx/wide.wav\n");
    const char *db = scratch_path("rules.db");
    CHECK(!process_run(ARGS((STREAMCTL), "--db", db, "set", "*", "--channels", "mono")).status);
    outcome_t simulated = process_run(ARGS((STREAMCTL), "simulate", trace, "--assets",
                                           scratch_path("assets"), "--db", db, "--json"));
    cr_expect(strstr(simulated.out, "\"bytes_read\": 50000"), "%s%s", simulated.out, simulated.err);
}
