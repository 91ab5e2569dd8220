/* Byte ranges, against the real daemon. */
#include "base/memory.h"
#include "tests/client/reading.h"

#include <criterion/criterion.h>
#include <string.h>

#define SEED 3
#define TEXTURES 12
#define HEAD_BYTES 32768
#define LEVEL_BYTES 400000

TestSuite(ranges, .timeout = 120);

static streamd_asset range_of(streamd_client *client, const char *file, uint64_t offset,
                              uint64_t bytes)
{
    streamd_asset asset;
    cr_assert_eq(streamd_register_range(client, file, offset, bytes, &asset), STREAMD_OK);
    return asset;
}

/* Whether a new reference has exactly these bytes of the pattern. */
static bool gives(streamd_client *client, streamd_use use, uint64_t seed, uint64_t offset,
                  size_t bytes)
{
    streamd_handle handle;
    size_t got = 0;
    void *copy = malloc(bytes + 1);
    bool right = streamd_acquire(client, &use, &handle) >= 0 &&
                 client_await(client, handle) == STREAMD_OK &&
                 streamd_read(client, handle, 0, copy, bytes + 1, &got) == STREAMD_END &&
                 got == bytes && matches_pattern(copy, seed, offset, bytes);
    streamd_release(client, handle);
    free(copy);
    return right;
}

static bool range_gives(streamd_client *client, const char *file, uint64_t offset, size_t bytes)
{
    streamd_use use = {.asset = range_of(client, file, offset, bytes)};
    return gives(client, use, SEED, offset, bytes);
}

Test(ranges, any_range_has_the_bytes_of_its_file_and_no_others_are_loaded)
{
    const uint64_t size = 3 << 20;
    scratch_write_blob("assets/Map.pak", SEED, size);
    daemon_t daemon = daemon_start(ARGS("--budget", "1M", "--max-asset-size", "1M"));
    streamd_client *client = daemon_client(&daemon, &(streamd_options){.untracked = true});
    uint64_t seed = 1, total = 0;
    for (int i = 0; i < 30; i++) {
        uint64_t bytes = 1 + random_below(&seed, UINT64_C(1) << random_below(&seed, 19));
        cr_expect(range_gives(client, "map.PAK", random_below(&seed, size - bytes), bytes));
        total += bytes;
    }
    cr_expect_eq(daemon_number(&daemon, "bytes_read"), total);

    streamd_use tail = {.asset = range_of(client, "map.pak", size - 7, UINT64_MAX)};
    cr_expect(gives(client, tail, SEED, size - 7, 7));
    cr_expect_eq(tail.asset.id, streamd_asset_id("map.pak@3145721+18446744073709551615").id);
    cr_expect_eq(load_named(client, "map.pak@0+2000000", STREAMD_KIND_AUTO, NULL),
                 STREAMD_ERROR_TOO_LARGE);
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(ranges, an_index_offsets_them_and_they_end_where_its_row_does)
{
    scratch_write_blob("packs/base.pak", SEED, 100000);
    const char *index =
        scratch_write_text("packs/index.csv", "asset,file,offset,length\nrock,base.pak,5000,900\n");
    daemon_t daemon = daemon_start(ARGS("--assets", index));
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_use use = {.asset = range_of(client, "rock", 600, 4096)};
    cr_expect(gives(client, use, SEED, 5600, 300));
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(ranges, a_sound_gives_its_files_bytes_and_still_plays)
{
    scratch_write_wav("assets/bell.wav", SEED, 1000, 1, 22050);
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_handle sound;
    cr_assert_eq(load_named(client, "bell.wav", STREAMD_KIND_SOUND, &sound), STREAMD_OK);
    streamd_use use = {.asset = client_asset(client, "bell.wav@54+100", STREAMD_KIND_AUTO)};
    cr_expect(gives(client, use, SEED, 10, 100), "the samples follow 44 bytes of header");
    cr_expect(holds_pattern(client, sound, SEED, 2000));
    cr_expect_eq(load_named(client, "bell.wav@0+2044", STREAMD_KIND_SOUND, NULL),
                 STREAMD_ERROR_WRONG_KIND);
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(ranges, bad_ones_are_refused_and_a_file_may_have_such_a_name)
{
    scratch_write_blob("assets/map", SEED, 1000);
    scratch_write_blob("assets/sum@1+2", SEED, 500);
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_asset asset;
    char name[1021] = "";
    memset(name, 'a', sizeof name - 1);
    cr_expect_eq(streamd_register_range(client, name, 0, 1, &asset), STREAMD_ERROR_BAD_NAME);
    cr_expect_eq(streamd_register_range(client, name + 1, 0, 1, &asset), STREAMD_OK);
    cr_expect_eq(streamd_register_range(client, "..", 0, 1, &asset), STREAMD_ERROR_BAD_NAME);
    cr_expect_eq(streamd_register_range(client, "map", 0, 0, &asset), STREAMD_ERROR_ARGUMENT);
    cr_expect_eq(asset.id, 0);

    const char *const missing[] = {
        "map@1000+1", "map@0+0", "map@+1",   "map@0+",
        "map@0+1x",   "@0+1",    "map@-1+1", "map@18446744073709551616+1",
        "none@0+1"};
    for (size_t i = 0; i < COUNT_OF(missing); i++)
        cr_expect_eq(load_named(client, missing[i], STREAMD_KIND_BLOB, NULL),
                     STREAMD_ERROR_NOT_FOUND, "%s", missing[i]);
    cr_expect(strstr(daemon_log(&daemon), "past the end of its file, which has 1000 bytes"));

    streamd_use use = {.asset = client_asset(client, "sum@1+2", STREAMD_KIND_AUTO)};
    cr_expect(gives(client, use, SEED, 0, 500));
    cr_expect(range_gives(client, "sum@1+2", 100, 50));
    streamd_close(client);
    daemon_stop(&daemon);
}

static bool is_described_as(streamd_client *client, streamd_asset asset, uint64_t bytes)
{
    streamd_info info = {0};
    return streamd_describe(client, asset, &info) == STREAMD_OK && info.bytes == bytes;
}

Test(ranges, a_changed_file_reaches_those_that_are_held_loaded_or_only_described)
{
    scratch_write_blob("assets/map", SEED, 5000);
    daemon_t daemon = daemon_start(NULL);
    WAIT_UNTIL(strstr(daemon_ctl(&daemon, ARGS("status", "--json")).out, "\"watching\": true"));
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_handle held;
    cr_assert_eq(load_named(client, "map@0+100", STREAMD_KIND_BLOB, &held), STREAMD_OK);
    cr_expect(holds_pattern(client, held, SEED, 100));
    cr_expect(range_gives(client, "map", 2000, 100));
    streamd_asset tail = range_of(client, "map", 4000, 9000);
    WAIT_UNTIL(is_described_as(client, tail, 1000));

    /* Enough others that the daemon prunes its index of ranges. */
    for (uint64_t bytes = 1; bytes < 4200; bytes += 12)
        for (uint64_t pass = 0; pass < 2; pass++)
            for (uint64_t i = bytes; i < bytes + 12; i++)
                WAIT_UNTIL(is_described_as(client, range_of(client, "map", 1, i), i) || !pass);

    scratch_write_blob("assets/map", SEED + 1, 6000);
    WAIT_UNTIL(is_described_as(client, tail, 2000));
    for (uint64_t offset = 0; offset <= 2000; offset += 2000) {
        streamd_use use = {.asset = range_of(client, "map", offset, 100)};
        cr_expect(gives(client, use, SEED + 1, offset, 100));
    }
    cr_expect(holds_pattern(client, held, SEED, 100));
    streamd_close(client);
    daemon_stop(&daemon);
}

static const char *texture_name(unsigned number)
{
    return scratch_keep(text_format("textures/%u.ktx2", number));
}

static void write_textures(void)
{
    for (unsigned i = 0; i < TEXTURES; i++)
        scratch_write_blob(scratch_keep(text_format("assets/%s", texture_name(i))), SEED,
                           HEAD_BYTES + LEVEL_BYTES);
}

/* Uses each texture's head, and returns how many were in the heap. */
static unsigned use_heads(streamd_client *client)
{
    unsigned hits = 0;
    for (unsigned i = 0; i < TEXTURES; i++) {
        streamd_use use = {.asset = range_of(client, texture_name(i), 0, HEAD_BYTES),
                           .latency = STREAMD_LATENCY_LOW};
        streamd_handle handle;
        hits += streamd_acquire(client, &use, &handle) == STREAMD_OK;
        cr_assert_eq(client_await(client, handle), STREAMD_OK);
        cr_expect(holds_pattern(client, handle, SEED, HEAD_BYTES));
        streamd_release(client, handle);
    }
    return hits;
}

static void use_levels(streamd_client *client)
{
    for (unsigned i = 0; i < TEXTURES; i++)
        cr_expect(range_gives(client, texture_name(i), HEAD_BYTES, LEVEL_BYTES));
}

Test(ranges, small_urgent_ones_are_learned_and_stay_while_large_ones_pass_through)
{
    write_textures();
    for (unsigned run = 0; run < 2; run++) {
        daemon_t daemon = daemon_start(ARGS("--budget", "1M", "--device", "hdd"));
        streamd_client *client = daemon_client(&daemon, NULL);
        client_enter_loaded(client, "cave");
        cr_expect_eq(use_heads(client), run * TEXTURES);
        use_levels(client);
        cr_expect_eq(use_heads(client), TEXTURES);
        streamd_close(client);
        daemon_stop(&daemon);
    }
}

Test(ranges, a_glob_declares_one_in_every_file_for_a_first_run)
{
    write_textures();
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_context cave;
    streamd_register_context(client, "cave", &cave);
    streamd_declare(client, cave, "textures/*.ktx2@0+32768", STREAMD_LATENCY_LOW);
    client_enter_loaded(client, "cave");
    cr_expect_eq(use_heads(client), TEXTURES);
    cr_expect_eq(daemon_number(&daemon, "bytes_read"), TEXTURES * HEAD_BYTES);
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(ranges, a_rule_names_one_range_or_covers_all_of_a_file)
{
    write_textures();
    daemon_t daemon = daemon_start(ARGS("--rule", "*.ktx2@0+32768=always"));
    streamd_client *client = daemon_client(&daemon, NULL);
    use_heads(client);
    cr_expect(range_gives(client, texture_name(0), HEAD_BYTES, 4096));
    WAIT_UNTIL(daemon_number(&daemon, "held_bytes") == TEXTURES * HEAD_BYTES);

    json_decref(daemon_ctl_json(&daemon, ARGS("set", "*/0.ktx2", "--resident", "never")));
    WAIT_UNTIL(daemon_number(&daemon, "held_bytes") == (TEXTURES - 1) * HEAD_BYTES);
    json_t *saved = daemon_ctl_json(&daemon, ARGS("set", "*.ktx2@9+9", "--latency", "med"));
    cr_expect_eq(json_number_at(saved, "matches"), TEXTURES);
    json_decref(saved);
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(ranges, a_trace_of_them_is_replayed_and_simulated_from_files_or_a_catalog)
{
    scratch_write_blob("assets/map", SEED, 50 << 10);
    const char *catalog =
        scratch_write_text("catalog.csv", "asset,bytes,duration_ms\nmap,51200,\n");
    const char *trace =
        scratch_write_text("trace.csv", "time_ms,event,asset,latency\n0,use,map@0+4096,30000\n"
                                        "10,use,map@49152+9999,30000\n");
    daemon_t daemon = daemon_start(NULL);
    for (int files = 0; files < 2; files++) {
        outcome_t outcome = process_run(
            ARGS((STREAMCTL), "simulate", trace, files ? "--assets" : "--catalog",
                 files ? scratch_path("assets/") : catalog, "--db", daemon.db, "--json"));
        cr_expect(strstr(outcome.out, "\"bytes_read\": 6144"), "%s%s", outcome.out, outcome.err);
    }
    json_decref(daemon_ctl_json(&daemon, ARGS("replay", trace)));
    cr_expect_eq(daemon_number(&daemon, "bytes_read"), 6144);
    daemon_stop(&daemon);
}
