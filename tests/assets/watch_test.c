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
    cr_expect(serves_pattern(assets, "a/b/blob", 1, 10));
}
