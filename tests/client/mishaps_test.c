/* A game that forks, or runs under low limits. */
#include "base/memory.h"
#include "tests/client/reading.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* It lives until the pipe's other end is closed. */
static pid_t fork_helper(int lifeline[2])
{
    pid_t helper = fork();
    if (!helper) {
        close(lifeline[1]);
        _exit((int)read(lifeline[0], (char[1]){0}, 1));
    }
    return helper;
}

static streamd_client *hold_something(const daemon_t *daemon)
{
    streamd_client *client = daemon_client(daemon, NULL);
    CHECK(load_named(client, "a", STREAMD_KIND_BLOB, &(streamd_handle){0}) == STREAMD_OK);
    return client;
}

Test(mishaps, a_forked_helper_keeps_nothing_held_after_the_game_closes_or_dies)
{
    scratch_write_blob("assets/a", 1, 100);
    daemon_t daemon = daemon_start(NULL);
    int lifeline[2];
    cr_assert(!pipe2(lifeline, O_CLOEXEC));
    streamd_client *client = hold_something(&daemon);
    pid_t helper = fork_helper(lifeline);
    cr_assert_eq(daemon_number(&daemon, "holds"), 1);
    streamd_close(client);
    WAIT_UNTIL(!daemon_number(&daemon, "holds"));

    pid_t game = fork();
    if (!game) {
        hold_something(&daemon);
        fork_helper(lifeline);
        raise(SIGKILL);
    }
    cr_assert_eq(process_wait(game), 128 + SIGKILL);
    WAIT_UNTIL(!daemon_number(&daemon, "holds"));
    close(lifeline[1]);
    cr_expect_eq(process_wait(helper), 0);
    daemon_stop(&daemon);
}

Test(mishaps, a_child_may_close_the_client_or_go_on_with_it)
{
    scratch_write_blob("assets/a", 1, 100);
    scratch_write_blob("assets/b", 2, 100);
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = hold_something(&daemon);
    pid_t child = fork();
    if (!child) {
        streamd_close(client);
        _exit(0);
    }
    cr_assert_eq(process_wait(child), 0);
    cr_expect_eq(daemon_number(&daemon, "holds"), 1);
    cr_expect_eq(streamd_flush(client), STREAMD_OK);

    if (!(child = fork())) {
        WAIT_UNTIL(streamd_flush(client) == STREAMD_OK);
        _exit(load_named(client, "b", STREAMD_KIND_BLOB, NULL));
    }
    streamd_close(client);
    cr_expect_eq(process_wait(child), 0);
    daemon_stop(&daemon);
}

Test(mishaps, nothing_takes_the_place_of_a_closed_standard_stream)
{
    scratch_write_blob("assets/a", 1, 100);
    daemon_t daemon = daemon_start(NULL);
    pid_t game = fork();
    if (!game) {
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
            close(fd);
        hold_something(&daemon);
        _exit(fcntl(0, F_GETFD) >= 0 || fcntl(1, F_GETFD) >= 0 || fcntl(2, F_GETFD) >= 0);
    }
    cr_expect_eq(process_wait(game), 0);
    daemon_stop(&daemon);
}

/* Returns the limit that it replaced. */
static rlim_t set_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    CHECK(!setrlimit(resource, &(struct rlimit){value, limit.rlim_max}));
    return limit.rlim_cur;
}

/* Gives errno for ERROR_SYSTEM, and zero for a client that works. */
static int open_under(const daemon_t *daemon, int resource, rlim_t value, uint32_t max_names)
{
    streamd_client *client;
    streamd_options options = {
        .socket = daemon->socket, .max_names = max_names, .open_timeout_ms = 60000};
    rlim_t before = set_limit(resource, value);
    streamd_status status = streamd_open(&options, &client);
    int cause = errno;
    set_limit(resource, before);
    if (status == STREAMD_ERROR_SYSTEM)
        return cause;
    cr_assert_eq(status, STREAMD_OK, "%s", streamd_status_text(status));
    cr_assert_eq(load_named(client, "a", STREAMD_KIND_BLOB, NULL), STREAMD_OK);
    streamd_close(client);
    return 0;
}

Test(mishaps, a_limit_on_file_size_means_fewer_names_or_an_error_and_never_a_signal)
{
    scratch_write_blob("assets/a", 1, 100);
    daemon_t daemon = daemon_start(NULL);
    cr_expect_eq(open_under(&daemon, RLIMIT_FSIZE, 10000 * 512, 0), 0);
    cr_expect_eq(open_under(&daemon, RLIMIT_FSIZE, 10000 * 512, 1 << 18), EFBIG);
    cr_expect_eq(open_under(&daemon, RLIMIT_FSIZE, 4096, 0), EFBIG);
    daemon_stop(&daemon);
}

Test(mishaps, too_few_descriptors_are_reported_as_that_at_every_step)
{
    scratch_write_blob("assets/a", 1, 100);
    daemon_t daemon = daemon_start(NULL);
    size_t open_before = process_count(getpid(), "fd");
    rlim_t limit = 0;
    for (int cause; (cause = open_under(&daemon, RLIMIT_NOFILE, limit, 0)); limit++)
        cr_assert_eq(cause, EMFILE);
    cr_expect_geq(limit, 5);
    cr_expect_eq(process_count(getpid(), "fd"), open_before);
    daemon_stop(&daemon);
}

static void limit_daemon(const daemon_t *daemon, int resource, rlim_t value)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = value < limit.rlim_max ? value : limit.rlim_max;
    CHECK(!prlimit(daemon->process, resource, &limit, NULL));
}

/* Leaves room for the connection, and none for the handles that come over it. */
static int open_with_one_spare_descriptor(const daemon_t *daemon)
{
    int spare = 0;
    while (!access(scratch_keep(text_format("/proc/%d/fd/%d", daemon->process, spare)), F_OK))
        spare++;
    limit_daemon(daemon, RLIMIT_NOFILE, spare + 1);
    streamd_client *client;
    streamd_options options = {.socket = daemon->socket, .open_timeout_ms = 60000};
    streamd_status status = streamd_open(&options, &client);
    int cause = status == STREAMD_ERROR_SYSTEM ? errno : 0;
    limit_daemon(daemon, RLIMIT_NOFILE, 1024);
    if (status >= 0)
        streamd_close(client);
    return cause;
}

Test(mishaps, a_daemon_that_is_out_of_descriptors_says_so)
{
    scratch_write_blob("assets/a", 1, 100);
    daemon_t daemon = daemon_start(ARGS("--watch", "off"));
    streamd_client *first = hold_something(&daemon);
    client_enter_loaded(first, "level");
    /* The daemon may open or close a file of its own just after they were counted. */
    WAIT_UNTIL(open_with_one_spare_descriptor(&daemon) == EMFILE);
    cr_expect(strstr(daemon_log(&daemon), "ulimit -n"));
    cr_expect_eq(open_under(&daemon, RLIMIT_CORE, 0, 0), 0);
    streamd_close(first);
    daemon_stop(&daemon);
}

#ifndef __SANITIZE_ADDRESS__ /* which needs address space of its own at any moment */
Test(mishaps, too_little_address_space_is_reported_as_that_at_every_step)
{
    scratch_write_blob("assets/a", 1, 100);
    daemon_t daemon = daemon_start(ARGS("--budget", "32M"));
    rlim_t used = process_memory(getpid(), "VmSize"), more = 1 << 20;
    for (int cause; (cause = open_under(&daemon, RLIMIT_AS, used + more, 0)); more += 4 << 20)
        cr_assert_eq(cause, ENOMEM);
    cr_expect_geq(more, 32 << 20);

    limit_daemon(&daemon, RLIMIT_AS, process_memory(daemon.process, "VmSize") + (16 << 20));
    cr_expect_eq(open_under(&daemon, RLIMIT_CORE, 0, 1 << 20), ENOMEM);
    limit_daemon(&daemon, RLIMIT_AS, RLIM_INFINITY);
    cr_expect(strstr(daemon_log(&daemon), "ulimit -v"));
    daemon_stop(&daemon);
}
#endif
