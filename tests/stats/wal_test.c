/* Write-ahead logs that outlive their writer, and file systems that cannot have one. */
#include "base/memory.h"
#include "daemon/stats/rollup.h"
#include "platform/volume.h"
#include "tests/stats/fixture.h"
#include "tests/support/process.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static failure_t failure;

/* These two stand in for libc's, so that the scratch folder seems to be mounted from elsewhere. */
static long mount_type = EXT4_SUPER_MAGIC;

int statfs(const char *path, struct statfs *volume) // NOLINT(readability-inconsistent-*)
{
    (void)path;
    *volume = (struct statfs){.f_type = mount_type};
    return 0;
}

FILE *setmntent(const char *path, const char *mode) // NOLINT(readability-inconsistent-*)
{
    (void)path;
    return fopen(scratch_path("mounts"), mode);
}

static void pretend_mount(long type, const char *type_and_options)
{
    mount_type = type;
    scratch_write_text("mounts",
                       scratch_keep(text_format("a / ext4 rw 0 0\nb %s %s 0 0\n",
                                                scratch_path("share"), type_and_options)));
}

static bool exists(const char *name)
{
    return !access(scratch_path("%s", name), F_OK);
}

/* One use is in the file, and three more only in its log. */
static const char *left_by_a_crash(const char *name)
{
    store_t *store = open_store(name);
    add_run(store, 1, "+a x @10");
    store_close(store);
    pid_t child = fork();
    if (!child) {
        add_run(open_store(name), 2, "+a y*3 @10");
        _exit(0);
    }
    cr_assert_eq(process_wait(child), 0);
    return scratch_path("%s", name);
}

Test(wal, a_read_only_file_opens_with_its_log_and_stays_as_it_is)
{
    const char *path = left_by_a_crash("game/a.db");
    const char *log = scratch_path("game/a.db-wal");
    const char *index = scratch_path("game/a.db-shm");
    uint64_t before = fingerprint(path) + fingerprint(log);
    chmod(path, 0444);
    chmod(log, 0444);
    chmod(index, 0444);
    for (int has_index = 1; has_index >= 0; has_index--) {
        chmod(scratch_path("game"), 0555);
        cr_expect_eq(uses_in_file(path, "a"), 4);
        cr_expect_eq(fingerprint(path) + fingerprint(log), before);
        cr_expect_eq(exists("game/a.db-shm"), has_index);
        chmod(scratch_path("game"), 0755);
        unlink(index);
    }
}

Test(wal, a_log_is_not_laid_over_a_file_that_was_moved_in)
{
    const char *path = left_by_a_crash("a.db");
    if (!volume_get_note(scratch_path("a.db-wal"), (uint64_t[2]){0}, sizeof(uint64_t[2])))
        cr_skip_test("the temporary folder has no extended attributes");
    store_t *pooled = open_store("pooled.db");
    add_run(pooled, 7, "+p z*9 @10");
    store_close(pooled);
    cr_assert_eq(rename(scratch_path("pooled.db"), path), 0);
    cr_expect(uses_in_file(path, "p") == 9 && !uses_in_file(path, "a"));
    cr_expect_str_eq(run_sql(path, "PRAGMA integrity_check"), "ok");
}

Test(wal, a_copy_of_a_file_with_its_log_is_whole)
{
    left_by_a_crash("here/a.db");
    cr_assert_eq(
        process_run(ARGS("/bin/cp", "-a", scratch_path("here"), scratch_path("there"))).status, 0);
    cr_expect_eq(uses_in_file(scratch_path("there/a.db"), "a"), 4);
}

Test(wal, nothing_is_committed_once_the_file_is_replaced)
{
    store_t *store = open_store("a.db");
    store_close(open_store("b.db"));
    uint64_t before = fingerprint(scratch_path("b.db"));
    store_begin(store);
    add_run(store, 1, "+a x @10");
    cr_assert_eq(rename(scratch_path("b.db"), scratch_path("a.db")), 0);
    cr_expect(!store_end(store, &failure) && strstr(failure.text, "replaced"));
    store_close(store);
    cr_expect(fingerprint(scratch_path("a.db")) == before && !exists("a.db-wal"));
}

Test(wal, a_network_file_system_gets_a_rollback_journal)
{
    const char *path = left_by_a_crash("share/a.db");
    pretend_mount(NFS_SUPER_MAGIC, "nfs4 rw,local_lock=none");
    store_t *store = open_store("share/a.db");
    add_run(store, 3, "+a z @10");
    cr_expect(!exists("share/a.db-wal") && !exists("share/a.db-shm"));
    store_close(store);
    cr_expect_eq(uses_in_file(path, "a"), 5);

    store = open_store("b.db");
    add_run(store, 1, "+b x @10");
    cr_expect_not(rollup_write_profile(store, NULL, path, &failure), "it is no earlier profile");
    store_close(store);
}

Test(wal, a_network_file_system_without_locks_is_only_read)
{
    const char *path = left_by_a_crash("share/a.db");
    const store_options_t options = {.path = path, .writable = true};
    pretend_mount(NFS_SUPER_MAGIC, "nfs rw,nolock");
    cr_expect(!store_open(&options, NULL, &failure) && strstr(failure.text, "network"));
    pretend_mount(0x65735546, "fuse.sshfs rw");
    cr_expect(!store_open(&options, NULL, &failure) && strstr(failure.text, "network"));
    cr_expect_eq(uses_in_file(path, "a"), 4);
    store_close(open_store("share2/a.db"));
}
