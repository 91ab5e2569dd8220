/* Callback roots, over a pack in memory whose bytes are scrambled. */
#include "tests/assets/fixture.h"
#include "tests/client/reading.h"

#include <streamd/embed.h>

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdatomic.h>
#include <zip.h>

#define KEY 0x5a

typedef struct member {
    const char *name;
    uint8_t *bytes;
    size_t size;
    _Atomic uint64_t stamp;
} member_t;

static struct {
    member_t members[4];
    size_t count;
    pthread_t game_thread;
    _Atomic int open_states, steps_back, reading, not_found;
    _Atomic uint64_t bytes_read;
    _Atomic streamd_status read_status;
    _Atomic bool restamps, hangs_until_stop;
} pack;

static member_t *add_member(const char *name, const char *path, uint64_t stamp)
{
    member_t *member = &pack.members[pack.count++];
    member->name = name;
    member->bytes = scratch_keep(file_read(path, &member->size));
    member->stamp = stamp;
    for (size_t i = 0; i < member->size; i++)
        member->bytes[i] ^= KEY;
    return member;
}

static streamd_status find_member(void *user, streamd_root_file *file)
{
    CHECK(user == &pack && !pthread_equal(pthread_self(), pack.game_thread));
    CHECK(file->size == sizeof *file);
    for (size_t i = 0; i < pack.count; i++)
        if (!strcmp(file->name, pack.members[i].name)) {
            file->bytes = pack.members[i].size;
            file->stamp = pack.members[i].stamp;
            file->id = i;
            return STREAMD_OK;
        }
    pack.not_found++;
    return STREAMD_ERROR_NOT_FOUND;
}

static streamd_status read_member(void *user, streamd_root_file *file, uint64_t offset,
                                  void *buffer, size_t bytes)
{
    member_t *member = &pack.members[file->id];
    CHECK(user == &pack && !strcmp(file->name, member->name) && offset + bytes <= member->size);
    if (!file->state) {
        file->state = NEW(uint64_t);
        pack.open_states++;
    }
    pack.reading++;
    WAIT_UNTIL(!pack.hangs_until_stop);
    uint64_t *position = file->state;
    pack.steps_back += offset < *position;
    *position = offset + bytes;
    for (size_t i = 0; i < bytes; i++)
        ((uint8_t *)buffer)[i] = member->bytes[offset + i] ^ KEY;
    pack.bytes_read += bytes;
    member->stamp += pack.restamps;
    pack.reading--;
    return pack.read_status;
}

static void close_member(void *user, streamd_root_file *file)
{
    (void)user;
    free(file->state);
    pack.open_states--;
}

static void list_members(void *user, void (*add)(void *list, const char *name), void *list)
{
    (void)user;
    for (size_t i = 0; i < pack.count; i++)
        add(list, pack.members[i].name);
}

static const streamd_root root = {sizeof root, &pack,        find_member,
                                  read_member, close_member, list_members};

static void release_stuck_load(void *user, const char *line)
{
    (void)user;
    if (strstr(line, "a load is stuck"))
        pack.hangs_until_stop = false;
}

static streamd_client *open_on(const streamd_root *callbacks, streamd_embed_options options)
{
    const streamd_root *roots[] = {callbacks, NULL};
    options.size = sizeof options;
    options.roots = roots;
    options.budget_bytes = 4 << 20;
    options.db = scratch_path("stats.db");
    options.cache = scratch_path("cache");
    options.client = &(streamd_options){.open_timeout_ms = 60000};
    options.log = release_stuck_load;
    pack.game_thread = pthread_self();
    streamd_client *client;
    cr_assert_eq(streamd_embed_open(&options, &client), STREAMD_OK);
    return client;
}

static bool loads(streamd_client *client, const char *name, const void *want, size_t bytes)
{
    streamd_handle handle;
    size_t got;
    char *copy = scratch_keep(malloc(bytes + 1));
    bool same = load_named(client, name, STREAMD_KIND_AUTO, &handle) == STREAMD_OK &&
                streamd_read(client, handle, 0, copy, bytes + 1, &got) == STREAMD_END &&
                got == bytes && !memcmp(copy, want, bytes);
    streamd_release(client, handle);
    return same;
}

static bool loads_pattern(streamd_client *client, const char *name, uint64_t seed, size_t bytes)
{
    streamd_handle handle;
    return load_named(client, name, STREAMD_KIND_AUTO, &handle) == STREAMD_OK &&
           holds_pattern(client, handle, seed, bytes);
}

Test(callbacks, files_come_through_them_in_any_spelling_and_assets_override_them)
{
    size_t bytes;
    const char *flac = write_tone("a", (tone_t){FLAC, 400000, .level = 0.5F});
    const int16_t *want = reference_decode(flac, &bytes);
    add_member("Music/Theme.flac", flac, 1);
    add_member("sound/boom.wav", scratch_write_wav("b", 1, 100000, 2, RATE), 1);
    add_member("map", scratch_write_blob("c", 2, 300001), 1);
    add_member("patched", scratch_write_blob("d", 3, 10), 1);
    scratch_write_blob("mod/patched", 4, 11);
    streamd_client *client =
        open_on(&root, (streamd_embed_options){.assets = ARGS(scratch_path("mod")), .watch = true});
    cr_expect(loads(client, "music\\theme.FLAC", want, bytes));
    cr_expect_leq(pack.steps_back, 2, "a compressed pack starts over at each step back");
    cr_expect(loads_pattern(client, "Sound\\Boom.wav", 1, 400000));
    cr_expect(loads_pattern(client, "map", 2, 300001) && loads_pattern(client, "patched", 4, 11));
    cr_expect_eq(load_named(client, "other", STREAMD_KIND_AUTO, NULL), STREAMD_ERROR_NOT_FOUND);
    streamd_close(client);
    cr_expect_eq(pack.open_states, 0);
}

Test(callbacks, rules_use_the_list_and_only_find_and_read_are_needed)
{
    add_member("UI/Click", scratch_write_blob("a", 1, 5000), 1);
    streamd_client *client =
        open_on(&root, (streamd_embed_options){.settings = ARGS("rule=ui/*=always")});
    WAIT_UNTIL(pack.bytes_read >= 5000);
    streamd_close(client);

    streamd_root unlisted = root;
    unlisted.size = offsetof(streamd_root, list);
    client = open_on(&unlisted, (streamd_embed_options){0});
    cr_expect_eq(load_named(client, "ui/CLICK", STREAMD_KIND_AUTO, NULL), STREAMD_ERROR_NOT_FOUND);
    streamd_close(client);
    /* The statistics now have that spelling, and the daemon tries it before the game speaks. */
    pack.not_found = 0;
    client = open_on(&unlisted, (streamd_embed_options){0});
    streamd_flush(client);
    WAIT_UNTIL(pack.not_found >= 2);
    cr_expect(loads_pattern(client, "UI/Click", 1, 5000));
    streamd_close(client);

    unlisted.read = NULL;
    streamd_embed_options options = {sizeof options, .log = release_stuck_load,
                                     .roots = (const streamd_root *[]){&unlisted, NULL}};
    cr_expect_eq(streamd_embed_open(&options, &client), STREAMD_ERROR_ARGUMENT);
}

/* Returns how much of the pack one run had to read for the sound, which must be the pattern. */
static uint64_t bytes_read_by_a_run(uint64_t seed)
{
    pack.bytes_read = 0;
    streamd_client *client =
        open_on(&root, (streamd_embed_options){.watch = true}); /* so that a WAV is cached */
    cr_expect(loads_pattern(client, "a.wav", seed, 2000));
    streamd_close(client);
    return pack.bytes_read;
}

Test(callbacks, the_stamp_ties_the_cache_to_the_content)
{
    add_member("a.wav", scratch_write_wav("a", 1, 1000, 1, RATE), 7);
    cr_expect_gt(bytes_read_by_a_run(1), 0);
    cr_expect_eq(bytes_read_by_a_run(1), 0);
    static const uint64_t stamps[] = {8, 0, 0};
    for (size_t i = 0; i < COUNT_OF(stamps); i++) {
        pack.count = 0;
        add_member("a.wav", scratch_write_wav("a", 2 + i, 1000, 1, RATE), stamps[i]);
        cr_expect_gt(bytes_read_by_a_run(2 + i), 0);
    }
}

Test(callbacks, a_failed_read_or_a_new_stamp_gives_no_bytes)
{
    add_member("a", scratch_write_blob("a", 1, 1000), 1);
    const char *none = NULL;
    assets_t *assets =
        start_with((assets_options_t){&none, .callback_roots = &root, .callback_root_count = 1});
    opened_t asset = must_open(assets, "a", STREAMD_KIND_BLOB);
    pack.read_status = STREAMD_ERROR_READ;
    cr_expect_eq(read_range(asset, 0, (char[9]){0}, 9), STREAMD_ERROR_READ);
    pack.read_status = STREAMD_OK;
    cr_expect(range_has_pattern(asset, 1, 0, 1000));
    pack.restamps = true;
    cr_expect_eq(read_range(asset, 0, (char[9]){0}, 9), STREAMD_ERROR_CHANGED);
    source_close(asset.source);
    assets_destroy(assets);
    cr_expect_eq(pack.open_states, 0);
}

Test(callbacks, the_close_outwaits_a_callback_that_blocks)
{
    add_member("slow", scratch_write_blob("a", 1, 1000), 1);
    scratch_write_blob("mod/quick", 2, 10);
    streamd_client *client =
        open_on(&root, (streamd_embed_options){.assets = ARGS(scratch_path("mod"))});
    pack.hangs_until_stop = true;
    streamd_use use = {.asset = client_asset(client, "slow", STREAMD_KIND_BLOB)};
    streamd_acquire(client, &use, &(streamd_handle){0});
    WAIT_UNTIL(pack.reading);
    cr_expect(loads_pattern(client, "quick", 2, 10));
    streamd_close(client);
    cr_expect(!pack.hangs_until_stop && !pack.reading && !pack.open_states);
}

Test(callbacks, the_physfs_example_streams_from_a_compressed_pack)
{
    size_t bytes;
    const char *wav =
        write_tone("a", (tone_t){SF_FORMAT_WAV | SF_FORMAT_PCM_16, 300000, .level = 0.5F});
    const int16_t *want = reference_decode(wav, &bytes);
    const char *zip = WRITE_ZIP("game.dat", {"Sound/Theme.wav", wav, ZIP_CM_DEFLATE});
    outcome_t outcome =
        process_run(ARGS((STREAMD_BIN_DIR "/example-physfs"), zip, "sound/theme.wav"));
    cr_assert_eq(outcome.status, 0, "it needs libphysfs-dev to be built: %s", outcome.err);
    cr_assert_eq(outcome.out_size, bytes);
    cr_expect_arr_eq(outcome.out, want, bytes);
}
