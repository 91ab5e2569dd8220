/* Windows' paths, folders and locales, and saving over a file that is playing. */
#include "base/memory.h"
#include "platform/windows/system.h"
#include "tests/client/reading.h"

#include <criterion/criterion.h>
#include <dirent.h>
#include <streamd/embed.h>

#define LONG_FRAMES 2000000

static char *with_backslashes(const char *path)
{
    char *copy = scratch_keep(text_copy(path));
    for (char *at = copy; (at = strchr(at, '/'));)
        *at = '\\';
    return copy;
}

static wchar_t *widened(const char *path)
{
    wide_path_t *wide = scratch_keep(NEW(wide_path_t));
    CHECK(path_widen(path, wide));
    return wide->text;
}

static bool has_version(streamd_client *client, const char *name, uint64_t seed, size_t bytes)
{
    streamd_handle handle;
    bool has = load_named(client, name, STREAMD_KIND_AUTO, &handle) == STREAMD_OK &&
               holds_pattern(client, handle, seed, bytes);
    streamd_release(client, handle);
    return has;
}

Test(files, roots_database_and_cache_may_have_long_paths_with_backslashes)
{
    char deep[1201] = "";
    for (int i = 0; i < 1200; i++)
        deep[i] = i % 100 == 99 ? '/' : 'd';
    scratch_write_wav(scratch_keep(text_format("%sassets/Sound/Tür.WAV", deep)), 1, 999, 1, 8000);
    const char *db = with_backslashes(scratch_path("%s#100%%.db", deep));
    daemon_t daemon = daemon_start(
        ARGS("--assets", with_backslashes(scratch_path("%sassets", deep)), "--db", db, "--cache",
             with_backslashes(scratch_path("%snew", deep)), "--store", "compact"));
    json_t *fill = daemon_ctl_json(&daemon, ARGS("cache"));
    cr_expect(json_number_at(fill, "sounds") == 1 && !json_number_at(fill, "failed"));
    cr_expect(!access(scratch_path("%snew", deep), F_OK));
    streamd_client *client = daemon_client(&daemon, NULL);
    client_enter_loaded(client, "洞窟");
    cr_expect_eq(load_named(client, "sound\\tür.wav", STREAMD_KIND_SOUND, NULL), STREAMD_OK);
    streamd_close(client);
    daemon_stop(&daemon);
    cr_expect(strstr(process_run(ARGS((STREAMCTL), "stats", "洞窟", "--db", db)).out, "tür.wav"));
    const char *profile = with_backslashes(scratch_path("%sprofile.db", deep));
    for (int i = 0; i < 2; i++)
        cr_expect_eq(process_run(ARGS((STREAMCTL), "ship", "--db", db, "-o", profile)).status, 0);
}

Test(files, the_defaults_are_under_localappdata_and_a_comma_locale_changes_nothing)
{
    SetEnvironmentVariableW(L"LOCALAPPDATA", widened(scratch_path("local")) + wcslen(L"\\\\?\\"));
    cr_assert(setlocale(LC_ALL, "German"));
    scratch_write_blob("assets/a", 1, 100);
    streamd_client *client;
    char *record = scratch_keep(text_format("record=%s", scratch_path("traces")));
    streamd_embed_options options = {
        .assets = ARGS(scratch_path("assets")), .game = "mine", .settings = ARGS(record)};
    SetErrorMode(0);
    cr_assert_eq(streamd_embed_open(&options, &client), STREAMD_OK);
    cr_expect_eq(GetErrorMode(), 0); /* crash dumps are still on */
    client_enter_loaded(client, "level");
    streamd_use use = {.asset = client_asset(client, "a", STREAMD_KIND_BLOB),
                       .box = &(streamd_box){{1.5F, 2, 3}, {1.5F, 2, 3}}};
    streamd_handle handle;
    cr_assert_geq(streamd_acquire(client, &use, &handle), STREAMD_OK);
    cr_assert_eq(client_await(client, handle), STREAMD_OK);
    streamd_close(client);
    cr_expect_eq(database_uses(scratch_path("local/streamd/mine/stats.db")), 1);
    DIR *traces = opendir(scratch_path("traces"));
    const struct dirent *entry;
    while ((entry = readdir(traces)) && *entry->d_name == '.')
        continue;
    cr_assert(entry);
    char *trace = file_read(scratch_path("traces/%s", entry->d_name), NULL);
    cr_expect(strstr(trace, ",1.5,2,3,") && !strchr(trace, '\r'));
    closedir(traces);
}

Test(files, read_only_statistics_open_with_the_log_that_a_crash_left)
{
    scratch_write_blob("assets/a", 1, 100);
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = daemon_client(&daemon, NULL);
    client_enter_loaded(client, "level");
    cr_expect(has_version(client, "a", 1, 100));
    WAIT_UNTIL(streamd_flush(client) == STREAMD_OK && !access(daemon.db, F_OK) &&
               strstr(process_run(ARGS((STREAMCTL), "contexts", "--db", daemon.db)).out, "level"));
    daemon_kill(&daemon);
    cr_assert(!unlink(scratch_path("stats.db-shm")));
    cr_assert(SetFileAttributesW(widened(daemon.db), FILE_ATTRIBUTE_READONLY));
    cr_expect(strstr(process_run(ARGS((STREAMCTL), "contexts", "--db", daemon.db)).out, "level"));
    SetFileAttributesW(widened(daemon.db), FILE_ATTRIBUTE_NORMAL);
}

Test(files, a_rare_format_finds_the_dll_of_libsndfile)
{
    static const char sun_audio[] = ".snd\0\0\0\x18\0\0\0\4\0\0\0\3\0\0\x1f\x40\0\0\0\1\1\2\3\4";
    scratch_write("assets/a.au", sun_audio, sizeof sun_audio - 1);
    daemon_t daemon = daemon_start(NULL);
    cr_expect(!strcmp(daemon_ctl(&daemon, ARGS("get", "a.au")).out, "\2\1\4\3"));
    daemon_stop(&daemon);
}

static void save(int way, uint64_t seed)
{
    const char *name = way ? "draft.wav" : "assets/music/Long.wav";
    wchar_t *draft = widened(scratch_write_wav(name, seed, LONG_FRAMES, 1, 44100));
    wchar_t *target = widened(scratch_path("assets/music/Long.wav"));
    /* A save can still meet a read, and editors try again. */
    if (way == 1)
        WAIT_UNTIL(MoveFileExW(draft, target, MOVEFILE_REPLACE_EXISTING));
    else if (way == 2)
        WAIT_UNTIL(ReplaceFileW(target, draft, NULL, 0, NULL, NULL));
    else if (way == 3)
        CHECK(DeleteFileW(target) && MoveFileW(draft, target));
}

/* With no handle of ours on it, the file can be opened for this process alone. */
static bool nobody_has_open(const char *path)
{
    HANDLE file = CreateFileW(widened(path), GENERIC_READ, 0, NULL, OPEN_EXISTING, 0, NULL);
    return file != INVALID_HANDLE_VALUE && CloseHandle(file);
}

Test(files, an_editor_can_save_over_a_playing_sound_in_any_way_and_is_heard)
{
    save(0, 0);
    daemon_t daemon = daemon_start(ARGS("--budget", "16M"));
    WAIT_UNTIL(json_is_true(json_object_get(daemon_status(&daemon), "watching")));
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_use use = {.asset = client_asset(client, "music/long.wav", STREAMD_KIND_SOUND)};
    for (int way = 0; way < 4; way++) {
        streamd_handle cursor;
        cr_assert_geq(streamd_open_cursor(client, &use, NULL, 0, &cursor), STREAMD_OK);
        cr_assert_eq(client_await(client, cursor), STREAMD_OK);
        WAIT_UNTIL(nobody_has_open(scratch_path("assets/music/Long.wav")));
        save(way, way + 1);
        WAIT_UNTIL(has_version(client, "music/long.wav", way + 1, 2 * (size_t)LONG_FRAMES));
        streamd_release(client, cursor);
    }
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(files, new_and_renamed_folders_are_followed)
{
    scratch_write_blob("assets/old/inner/a", 1, 100);
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = daemon_client(&daemon, NULL);
    cr_expect(has_version(client, "old/inner/a", 1, 100));
    cr_expect(!has_version(client, "new/inner/a", 1, 100));
    WAIT_UNTIL(MoveFileW(widened(scratch_path("assets/old")), widened(scratch_path("assets/new"))));
    WAIT_UNTIL(has_version(client, "new/inner/a", 1, 100));
    WAIT_UNTIL(!has_version(client, "old/inner/a", 1, 100));
    /* Not in the renamed folder, whose later changes Wine does not report under its new name. */
    for (uint64_t seed = 2; seed < 4; seed++) {
        scratch_write_blob("assets/made/a", seed, 200);
        WAIT_UNTIL(has_version(client, "made/a", seed, 200));
    }
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(files, a_root_that_is_swapped_for_another_folder_is_followed)
{
    scratch_write_blob("assets/a", 1, 100);
    scratch_write_blob("next/a", 2, 100);
    daemon_t daemon = daemon_start(NULL);
    WAIT_UNTIL(json_is_true(json_object_get(daemon_status(&daemon), "watching")));
    streamd_client *client = daemon_client(&daemon, NULL);
    cr_expect(has_version(client, "a", 1, 100));
    WAIT_UNTIL(MoveFileW(widened(scratch_path("assets")), widened(scratch_path("before"))));
    cr_assert(MoveFileW(widened(scratch_path("next")), widened(scratch_path("assets"))));
    WAIT_UNTIL(has_version(client, "a", 2, 100));
    scratch_write_blob("assets/a", 3, 100);
    WAIT_UNTIL(has_version(client, "a", 3, 100));
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(files, an_index_is_followed_and_stays_in_its_folder)
{
    scratch_write_blob("packs/data/one.pak", 1, 100);
    const char *index = scratch_write_text("packs/index.csv",
                                           "asset,file,offset,length\r\na,data\\one.pak,0,100\r\n");
    daemon_t daemon = daemon_start(ARGS("--assets", with_backslashes(index)));
    streamd_client *client = daemon_client(&daemon, NULL);
    cr_expect(has_version(client, "a", 1, 100));
    scratch_write_blob("packs/data/one.pak", 2, 100);
    WAIT_UNTIL(has_version(client, "a", 2, 100));
    streamd_close(client);
    daemon_stop(&daemon);

    char *outside =
        text_format("asset,file,offset,length\na,%s,0,1\n", scratch_write_text("x", "x"));
    outcome_t refused = process_run(
        ARGS((STREAMD), "--assets", scratch_write_text("packs/index.csv", scratch_keep(outside))));
    cr_expect(refused.status == 1 && strstr(refused.err, "index.csv:2:"));
}
