#include "tests/assets/fixture.h"
#include "tests/assets/pack.h"
#include "tests/support/daemon.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADER "asset,file,offset,length\n"

static assets_t *start_on(const char *index)
{
    return start((assets_options_t){.roots = &index, .root_count = 1});
}

static const char *write_index(const char *text)
{
    return scratch_write_text("game/index.csv", text);
}

static bool serves_range(assets_t *assets, const char *name, uint64_t seed, uint64_t offset,
                         size_t bytes)
{
    opened_t asset = must_open(assets, name, STREAMD_KIND_BLOB);
    const uint8_t *payload = read_all(asset);
    bool same = asset.format.bytes == bytes;
    for (size_t i = 0; same && i < bytes; i++)
        same = payload[i] == pattern_byte(seed, offset + i);
    source_close(asset.source);
    return same;
}

static void expect_refusal(const char *rows, const char *message)
{
    const char *index = write_index(rows);
    failure_t failure = {""};
    cr_expect_null(assets_create(&(assets_options_t){&index, .root_count = 1}, &failure), "%s",
                   rows);
    cr_expect(strstr(failure.text, message), "%s gave: %s", rows, failure.text);
}

static void append_name(const char *name, void *list)
{
    *(const char **)list = scratch_keep(text_format("%s<%s>", *(const char **)list, name));
}

Test(index, sounds_of_every_format_match_their_loose_files)
{
    static const int formats[] = {
        WAV, SF_FORMAT_WAV | SF_FORMAT_PCM_24, VORBIS, SF_FORMAT_OGG | SF_FORMAT_OPUS, FLAC,
        MP3, SF_FORMAT_AIFF | SF_FORMAT_PCM_16};
    const char *names[COUNT_OF(formats)], *paths[COUNT_OF(formats)];
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        names[i] = scratch_keep(text_format("%zu", i));
        paths[i] = write_tone(scratch_keep(text_format("root/%zu", i)),
                              (tone_t){formats[i], 9000 + i, .level = 0.5F});
    }
    const char *index = write_pack("game", names, paths, COUNT_OF(formats));
    assets_t *loose = start_with((assets_options_t){0});
    for (int pass = 0; pass < 3; pass++) { /* with no cache, an empty one and a filled one */
        assets_t *packed = (pass ? start : start_with)((assets_options_t){&index, .root_count = 1});
        for (size_t i = 0; i < COUNT_OF(formats); i++) {
            opened_t want = must_open(loose, names[i], STREAMD_KIND_SOUND);
            opened_t got = must_open(packed, names[i], STREAMD_KIND_SOUND);
            cr_assert(got.format.bytes == want.format.bytes && got.format.bytes == 4 * (9000 + i));
            cr_expect_arr_eq(read_all(got), read_all(want), want.format.bytes, "format %zu", i);
            source_close(want.source);
            source_close(got.source);
        }
        assets_destroy(packed);
    }
    assets_destroy(loose);
}

Test(index, other_kinds_are_their_own_bytes_through_one_descriptor)
{
    scratch_write_blob("game/a.pak", 1, 300000);
    assets_t *assets = start_on(write_index(HEADER "clip,a.pak,0,100000\ntile,a.pak,0,7\n"
                                                   "all,a.pak,0,300000\nnone,a.pak,300000,0\n"));
    size_t before = process_count(getpid(), "fd");
    opened_t clip = must_open(assets, "clip", STREAMD_KIND_ANIMATION);
    opened_t tile = must_open(assets, "tile", STREAMD_KIND_TERRAIN);
    cr_expect(clip.format.kind == STREAMD_KIND_ANIMATION && clip.format.bytes == 100000);
    cr_expect(tile.format.kind == STREAMD_KIND_TERRAIN && tile.format.bytes == 7);
    cr_expect(range_has_pattern(clip, 1, 5, 99995) && range_has_pattern(tile, 1, 0, 7));
    cr_expect(serves_range(assets, "all", 1, 0, 300000) && serves_range(assets, "none", 1, 0, 0));
    cr_expect_eq(process_count(getpid(), "fd"), before + 1);
    assets_trim(assets);
    cr_expect_eq(process_count(getpid(), "fd"), before);
    source_close(clip.source);
    source_close(tile.source);
    assets_destroy(assets);
}

Test(index, it_is_read_as_people_write_it)
{
    scratch_write_blob("game/Data/Base.pak", 1, 5000);
    scratch_write_blob("game/data/base.pak", 2, 5000);
    scratch_write_blob("game/Music.PAK", 3, 5000);
    const char *index =
        scratch_write_text("game/contents.txt", "\xef\xbb\xbfOur packs\r\n\r\n"
                                                "Length;Offset;File;Asset;Note\r\n"
                                                "10;0x1F0;Data\\Base.pak;Sound\\A;hex\r\n"
                                                "20;7;./data/base.pak;./b\r\n"
                                                "10;496;Data/Base.pak;sound/a;again\r\n"
                                                ";;;\r\n"
                                                "30;1 000;music.pak;\"c;d\"\r\n");
    assets_t *assets = start_on(index);
    cr_expect(serves_range(assets, "sound/a", 1, 496, 10));
    cr_expect(serves_range(assets, "B", 2, 7, 20));
    cr_expect(serves_range(assets, "c;d", 3, 1000, 30));
    cr_expect_eq(refusal(assets, "music.pak", STREAMD_KIND_BLOB), STREAMD_ERROR_NOT_FOUND);
    const char *list = "";
    assets_each_name(assets, append_name, &list);
    cr_expect_str_eq(list, "<Sound\\A><b><c;d>");
    assets_destroy(assets);
}

Test(index, offsets_go_past_4_gib)
{
    int fd = open(scratch_path("game/big.pak"), O_WRONLY | O_CREAT, 0600);
    uint8_t bytes[] = {pattern_byte(1, 0), pattern_byte(1, 1)};
    CHECK(pwrite(fd, bytes, 2, 5000000001) == 2 && !close(fd));
    assets_t *assets = start_on(write_index(HEADER "far,big.pak,5000000001,2\n"));
    cr_expect(serves_range(assets, "far", 1, 0, 2));
    assets_destroy(assets);
}

Test(index, a_wrong_row_is_refused_with_its_line)
{
    scratch_write_blob("game/a.pak", 1, 100);
    CHECK(!mkfifo(scratch_path("game/pipe"), 0600));
    expect_refusal(
        HEADER "a,a.pak,0,100\n\nb,a.pak,1,100\nc,a.pak,101,0\n",
        "index.csv:4: offset 1 and length 100 go past the end of 'a.pak', which has 100");
    expect_refusal(HEADER "a,a.pak,0,1\nb,b.pak,0,1\n",
                   ":3: file 'b.pak' cannot be opened: No such");
    expect_refusal(HEADER "a,pipe,0,0\n", ":2: file 'pipe' is not a regular file");
    expect_refusal(HEADER "a,.,0,0\n", ":2: file '.' is not a regular file");
    expect_refusal(HEADER "a,a.pak,0,1\nb,a.pak,0,1\nA,a.pak,1,1\n",
                   ":4: this asset is also on line 2");
    expect_refusal(HEADER "a,a.pak,18446744073709551617,1\n",
                   ":2: offset '18446744073709551617' is over");
    expect_refusal(HEADER "a,a.pak,1,0xffffffffffffffff\n",
                   ":2: length '0xffffffffffffffff' is over");
    expect_refusal(HEADER "a,a.pak,-1,1\n", ":2: offset '-1' is not between");
    expect_refusal(HEADER "a,a.pak,1.5,1\n", ":2: offset '1.5' is not a whole number");
    expect_refusal(HEADER "a,a.pak,1E+01,1\n", ":2: offset '1E+01' has an exponent");
    expect_refusal(HEADER "a,a.pak,0\n", ":2: length is empty");
    expect_refusal(HEADER "a,,0,1\n", ":2: file is empty");
    expect_refusal(HEADER "../a,a.pak,0,1\n", ":2: asset '../a' leaves its root");
    expect_refusal("asset,file,offset,size\n", ":1: expected a header with a column named length");
    expect_refusal("", "index.csv: the file is empty");
}

Test(index, it_cannot_reach_outside_its_folder)
{
    const char *outside = scratch_write_blob("game-too/secret", 1, 100);
    scratch_write_blob("game/packs/a.pak", 2, 100);
    CHECK(!symlink(outside, scratch_path("game/file")));
    CHECK(!symlink("../game-too", scratch_path("game/folder")));
    CHECK(!symlink(scratch_path("game/packs/a.pak"), scratch_path("game/inside")));
    const char *const paths[] = {
        "../game-too/secret", "packs\\..\\..\\game-too\\secret", outside,
        "C:\\secret",         "././../game-too/secret",          ".//secret"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        expect_refusal(scratch_keep(text_format(HEADER "a,%s,0,1\n", paths[i])),
                       "is outside the index's folder");
    expect_refusal(HEADER "a,file,0,1\n", ":2: file 'file' is a link that leads out");
    expect_refusal(HEADER "a,FOLDER/secret,0,1\n", ":2: file 'FOLDER/secret' is a link that leads");

    write_index(HEADER "a,inside,0,100\n");
    CHECK(!symlink("game", scratch_path("installed")));
    assets_t *assets = start_on(scratch_path("installed/index.csv"));
    cr_expect(serves_range(assets, "a", 2, 0, 100));
    CHECK(!rename(scratch_path("game/file"), scratch_path("game/inside")));
    source_t *source;
    failure_t failure;
    cr_expect_eq(assets_open(assets, "a", STREAMD_KIND_BLOB, VARIANT_EXACT, &source,
                             &(asset_format_t){0}, &failure),
                 STREAMD_ERROR_READ);
    cr_expect(strstr(failure.text, ":2: file 'inside' is a link that leads out"), "%s",
              failure.text);
    assets_destroy(assets);
}

Test(index, a_bad_edit_loses_only_what_it_must)
{
    scratch_write_blob("game/a.pak", 1, 100);
    scratch_write_blob("game/b.pak", 2, 100);
    assets_t *assets = start_on(write_index(HEADER "a,a.pak,0,10\nb,b.pak,0,10\n"));
    FILE *half = fopen(scratch_path("game/index.csv"), "w");
    CHECK(fputs(HEADER "a,a.pak,0,1", half) >= 0 && !fflush(half));
    cr_expect(serves_range(assets, "a", 1, 0, 10));
    CHECK(fputs("x\n", half) >= 0 && !fclose(half));
    cr_expect(serves_range(assets, "a", 1, 0, 10) && serves_range(assets, "b", 2, 0, 10));
    cr_expect_eq(logged("index.csv:2: length '1x'"), 1);
    scratch_write_blob("game/b.pak", 3, 100);
    cr_expect_eq(refusal(assets, "b", STREAMD_KIND_BLOB), STREAMD_ERROR_BAD_FILE);

    write_index(HEADER "a,a.pak,95,10\nb,b.pak,5,10\n");
    cr_expect(serves_range(assets, "b", 3, 5, 10));
    cr_expect_eq(logged("index.csv:2: offset 95 and length 10"), 1);
    cr_expect_eq(refusal(assets, "a", STREAMD_KIND_BLOB), STREAMD_ERROR_BAD_FILE);
    scratch_write_blob("game/a.pak", 4, 105);
    cr_expect(serves_range(assets, "a", 4, 95, 10));
    assets_destroy(assets);
}

Test(index, an_open_asset_never_mixes_two_contents)
{
    const char *pack = scratch_write_blob("game/a.pak", 1, 9000);
    assets_t *assets = start_on(write_index(HEADER "a,a.pak,0,5000\nb,a.pak,0,5000\n"));
    opened_t a = must_open(assets, "a", STREAMD_KIND_BLOB);
    opened_t b = must_open(assets, "b", STREAMD_KIND_BLOB);
    CHECK(!chmod(pack, 0400) && !chmod(pack, 0600));
    write_index(HEADER "b,a.pak,1,5000\na,a.pak,0,5000\n");
    assets_trim(assets);
    cr_expect(range_has_pattern(a, 1, 0, 5000));
    cr_expect_eq(read_range(b, 0, (char[9]){0}, 9), STREAMD_ERROR_CHANGED);
    scratch_write_blob("game/a.pak", 2, 9000);
    cr_expect_eq(read_range(a, 0, (char[9]){0}, 9), STREAMD_ERROR_CHANGED);
    source_close(a.source);
    source_close(b.source);
    assets_destroy(assets);
}

Test(index, the_daemon_and_the_tools_take_one)
{
    const char *paths[] = {write_tone("a", (tone_t){VORBIS, 9000, .level = 0.5F}),
                           scratch_write_wav("b", 1, 25000, 2, RATE)};
    const char *index = write_pack("game", ARGS("sound/a.ogg", "sound/b.wav"), paths, 2);
    daemon_t daemon = daemon_start(ARGS("--assets", index));
    json_t *filled = daemon_ctl_json(&daemon, ARGS("cache"));
    cr_expect_eq(json_number_at(filled, "cached_bytes"), 36000 + 100000);
    json_t *set = daemon_ctl_json(&daemon, ARGS("set", "*.wav", "--resident", "always"));
    cr_expect_eq(json_number_at(set, "matches"), 1);
    WAIT_UNTIL(daemon_number(&daemon, "used_bytes") >= 100000);
    daemon_stop(&daemon);

    const char *trace = scratch_write_text(
        "trace.csv", "time_ms,event,context,asset\n0,enter,level,\n5,use,,sound/b.wav\n");
    outcome_t simulated = process_run(
        ARGS((STREAMCTL), "simulate", trace, "--assets", index, "--db", daemon.db, "--json"));
    cr_expect_eq(simulated.status, 0, "%s", simulated.err);
    cr_expect(strstr(simulated.out, "\"bytes_read\": 100000"), "%s", simulated.out);
    json_decref(filled);
    json_decref(set);
}
