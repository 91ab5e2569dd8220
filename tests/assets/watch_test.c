#include "daemon/assets/watch.h"
#include "tests/assets/faults.h"
#include "tests/assets/fixture.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <unistd.h>
#include <zip.h>

static uv_loop_t loop;
static assets_t *assets;
static watch_t *watch;
static const char *reports = "";

static void on_change(const char *name, void *user)
{
    (void)user;
    reports = scratch_keep(text_format("%s<%s>", reports, name ? name : "*"));
}

static void begin(const char *archive)
{
    const char *roots[] = {scratch_path("root/"), archive};
    assets =
        start((assets_options_t){.roots = roots, .root_count = archive ? 2 : 1, .watch = true});
    CHECK(!uv_loop_init(&loop));
    watch = watch_start(&loop, assets, on_change, NULL);
    WAIT_UNTIL(watch_is_ready(watch));
}

static void end(void)
{
    watch_stop(watch);
    uv_run(&loop, UV_RUN_DEFAULT);
    CHECK(!uv_loop_close(&loop));
    assets_destroy(assets);
}

TestSuite(watch, .fini = end);

static int count_of(const char *list, const char *report)
{
    uv_run(&loop, UV_RUN_NOWAIT);
    int count = 0;
    for (; (list = strstr(list, report)); list++)
        count++;
    return count;
}

/* Everything reported up to a marker, whose removal settles no sooner than any earlier change. */
static const char *take_reports(void)
{
    CHECK(!unlink(scratch_write_text("root/marker", "")));
    WAIT_UNTIL(count_of(reports, "<marker>"));
    char *taken = scratch_keep(text_copy(reports)), *marker = strstr(taken, "<marker>");
    memmove(marker, marker + strlen("<marker>"), strlen(marker) - strlen("<marker>") + 1);
    reports = "";
    return taken;
}

Test(watch, a_slow_overwrite_is_one_change_and_never_half_a_file)
{
    size_t size;
    const char *path = scratch_write_wav("root/a/b/Boom.wav", 1, 5000, 1, RATE);
    char *next = scratch_keep(file_read(scratch_write_wav("next", 2, 6000, 1, RATE), &size));
    begin(NULL);
    opened_t old = must_open(assets, "a/b/boom.wav", STREAMD_KIND_SOUND);
    int fd = open(path, O_WRONLY | O_TRUNC);
    CHECK(write(fd, next, 4000) == 4000);
    cr_expect_str_eq(take_reports(), "");
    cr_expect_eq(refusal(assets, "a/b/boom.wav", STREAMD_KIND_SOUND), STREAMD_ERROR_CHANGED);
    CHECK(write(fd, next + 4000, size - 4000) == (ssize_t)size - 4000 && !close(fd));

    cr_expect_str_eq(take_reports(), "<a/b/Boom.wav>");
    cr_expect(serves_pattern(assets, "a/b/boom.wav", 2, 12000));
    cr_expect(range_has_pattern(old, 1, 0, 10000));
    source_close(old.source);
}

Test(watch, renaming_over_and_making_again_are_one_change_each)
{
    const char *renamed = scratch_write_blob("root/a/renamed", 1, 10);
    const char *remade = scratch_write_blob("root/a/remade", 1, 10);
    begin(NULL);
    CHECK(!rename(scratch_write_blob("next", 2, 10), renamed) && !unlink(remade));
    scratch_write_blob("root/a/remade", 3, 10);
    const char *taken = take_reports();
    cr_expect(count_of(taken, "<a/renamed>") == 1 && count_of(taken, "<a/remade>") == 1);
    cr_expect_eq(count_of(taken, "<"), 2, "%s", taken);
    cr_expect(serves_pattern(assets, "a/renamed", 2, 10) &&
              serves_pattern(assets, "a/remade", 3, 10));
}

Test(watch, new_and_moved_folders_are_followed)
{
    begin(NULL);
    scratch_write_blob("dlc/deep/map", 1, 10);
    CHECK(!rename(scratch_path("dlc"), scratch_path("root/dlc")));
    cr_expect_str_eq(take_reports(), "<dlc/deep/map>");

    CHECK(!rename(scratch_path("root/dlc"), scratch_path("root/moved")));
    const char *taken = take_reports();
    cr_expect(count_of(taken, "<*>") == 1 && count_of(taken, "<moved/deep/map>") == 1, "%s", taken);

    scratch_write_blob("root/moved/deep/new/map", 2, 10);
    cr_expect_str_eq(take_reports(), "<moved/deep/new/map>");
}

Test(watch, a_replaced_archive_reports_what_differs)
{
    const char *one = scratch_write_blob("one", 1, 99), *two = scratch_write_blob("two", 2, 99);
    begin(WRITE_ZIP("a.pk3", {"same", one, ZIP_CM_STORE}, {"other", one, ZIP_CM_STORE}));
    WRITE_ZIP("a.pk3", {"other", two, ZIP_CM_DEFLATE}, {"same", one, ZIP_CM_DEFLATE});
    cr_expect(serves_pattern(assets, "other", 2, 99));
    cr_expect_str_eq(take_reports(), "<other>");

    CHECK(!unlink(scratch_path("a.pk3")));
    cr_expect_str_eq(take_reports(), "");
    WRITE_ZIP("a.pk3", {"same", one, ZIP_CM_STORE});
    cr_expect_str_eq(take_reports(), "<*>");
}

Test(watch, running_out_of_watches_is_one_message)
{
    scratch_write_blob("root/a/b/blob", 1, 10);
    faults.out_of_watches = true;
    begin(NULL);
    cr_expect_eq(logged("fs.inotify.max_user_watches"), 1);
    cr_expect_not(watch_sees_all(watch));
    cr_expect(serves_pattern(assets, "a/b/blob", 1, 10));
}

Test(watch, watches_that_run_out_later_show_too)
{
    begin(NULL);
    cr_expect(watch_sees_all(watch));
    faults.out_of_watches = true;
    scratch_write_blob("root/new/blob", 1, 10);
    WAIT_UNTIL(!watch_sees_all(watch));
    cr_expect_eq(logged("fs.inotify.max_user_watches"), 1);
}

/* As `ln -sfn` does it. */
static void point(const char *link, const char *target)
{
    CHECK(!symlink(target, scratch_path("new-link")) &&
          !rename(scratch_path("new-link"), scratch_path("%s", link)));
}

Test(watch, a_linked_file_is_followed_through_every_link)
{
    scratch_write_blob("art/v1/boom", 1, 10);
    scratch_write_blob("art/v2/boom", 2, 10);
    point("art/latest", "v1");
    point("root/a/boom", "../../art/latest/boom");
    begin(NULL);
    scratch_write_blob("art/v1/boom", 3, 10);
    scratch_write_blob("art/v1/other", 3, 10);
    cr_expect_str_eq(take_reports(), "<a/boom>");

    point("art/latest", scratch_path("art/v2"));
    cr_expect_str_eq(take_reports(), "<a/boom>");
    cr_expect(serves_pattern(assets, "a/boom", 2, 10));

    CHECK(!rename(scratch_write_blob("next", 4, 10), scratch_path("art/v2/boom")));
    cr_expect_str_eq(take_reports(), "<a/boom>");
}

Test(watch, a_new_link_is_followed_before_its_target_exists)
{
    begin(NULL);
    point("root/boom", "../build/out/boom");
    point("root/circle", "circle");
    cr_expect_eq(count_of(take_reports(), "<boom>"), 1);
    scratch_write_blob("build/out/boom", 1, 10);
    cr_expect_str_eq(take_reports(), "<boom>");

    CHECK(!rename(scratch_path("build/out"), scratch_path("build/old")));
    scratch_write_blob("build/out/boom", 2, 10);
    cr_expect_str_eq(take_reports(), "<boom>");
    scratch_write_blob("build/out/boom", 3, 10);
    cr_expect_str_eq(take_reports(), "<boom>");
}

Test(watch, a_linked_folder_is_followed_when_it_is_replaced_or_pointed_elsewhere)
{
    scratch_write_blob("art/one/boom", 1, 10);
    point("root/sound", "../art/one");
    begin(NULL);
    CHECK(!rename(scratch_path("art/one"), scratch_path("art/old")));
    scratch_write_blob("art/one/boom", 2, 10);
    cr_expect_eq(count_of(take_reports(), "<*>"), 1);
    scratch_write_blob("art/one/boom", 3, 10);
    cr_expect_str_eq(take_reports(), "<sound/boom>");

    point("root/sound", "../art/two");
    cr_expect_eq(count_of(take_reports(), "<*>"), 1);
    scratch_write_blob("art/two/bang", 4, 10);
    scratch_write_blob("art/one/boom", 5, 10);
    WAIT_UNTIL(count_of(reports, "<sound/bang>"));
    cr_expect_eq(count_of(take_reports(), "<sound/boom>"), 0);
}

Test(watch, a_root_that_is_a_link_is_followed)
{
    const char *one = scratch_write_blob("one", 1, 99), *two = scratch_write_blob("two", 2, 99);
    point("a.pk3", WRITE_ZIP("1.pk3", {"blob", one, ZIP_CM_STORE}));
    point("root", scratch_path("v1/"));
    begin(scratch_path("a.pk3"));
    point("a.pk3", WRITE_ZIP("2.pk3", {"blob", two, ZIP_CM_STORE}));
    cr_expect_str_eq(take_reports(), "<blob>");

    point("root", scratch_path("v2/"));
    WAIT_UNTIL(count_of(reports, "<*>"));
    scratch_write_blob("v2/new", 1, 10);
    cr_expect_str_eq(take_reports(), "<*><new>");
}

Test(watch, an_index_reports_its_changed_rows_and_the_assets_of_a_changed_pack)
{
    scratch_write_blob("game/a.pak", 1, 100);
    scratch_write_blob("game/b.pak", 1, 100);
    begin(scratch_write_text("game/index.csv", "asset,file,offset,length\nsame,a.pak,0,9\n"
                                               "longer,a.pak,0,9\nrepacked,b.pak,0,9\n"));
    CHECK(!rename(scratch_write_blob("next", 2, 100), scratch_path("game/b.pak")));
    scratch_write_text("game/index.csv", "asset,file,offset,length\nlonger,a.pak,0,10\n"
                                         "same,a.pak,0,9\nrepacked,b.pak,0,9\nnew,dlc/c.pak,0,9\n");
    cr_expect_str_eq(take_reports(), "<longer><repacked><new>");
    cr_expect(serves_pattern(assets, "repacked", 2, 9) && serves_pattern(assets, "longer", 1, 10));
    cr_expect_eq(logged("index.csv:5: file 'dlc/c.pak' cannot be opened"), 1);

    scratch_write_blob("game/dlc/c.pak", 3, 100);
    scratch_write_text("game/notes.txt", "");
    cr_expect_str_eq(take_reports(), "<new>");
    scratch_write_blob("game/dlc/c.pak", 4, 100);
    cr_expect_str_eq(take_reports(), "<new>");
    cr_expect(serves_pattern(assets, "new", 4, 9));
}
