/* What is particular to the embedded daemon. The client API's own tests run against it too. */
#include "base/memory.h"
#include "tests/support/bad_disk.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

#include <streamd/embed.h>

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static char logged[4096];

static void keep_line(void *user, const char *line)
{
    size_t used = strlen(user);
    snprintf((char *)user + used, sizeof logged - used, "%s\n", line);
}

/* `name` keeps its database and cache apart. */
static streamd_embed_options options_for(const char *name)
{
    static const streamd_options patient = {.open_timeout_ms = 60000};
    const char **roots = scratch_keep(NEW_ARRAY(const char *, 2));
    roots[0] = scratch_path("assets/");
    return (streamd_embed_options){.assets = roots,
                                   .budget_bytes = 1 << 20,
                                   .db = scratch_path("%s.db", name),
                                   .cache = scratch_path("%s-cache", name),
                                   .client = &patient,
                                   .log = keep_line,
                                   .log_user = logged};
}

static streamd_client *start(streamd_embed_options options)
{
    streamd_client *client;
    cr_assert_eq(streamd_embed_open(&options, &client), STREAMD_OK, "%s", logged);
    return client;
}

static void play(streamd_embed_options options)
{
    workload_t workload = {start(options), .random = 1};
    workload_run(&workload, 60);
    streamd_close(workload.client);
}

Test(embed, two_daemons_in_one_process_keep_apart_and_the_close_saves)
{
    workload_write_assets();
    streamd_client *clients[] = {start(options_for("a")), start(options_for("b"))};
    for (unsigned i = 0; i < 2; i++) {
        client_enter_loaded(clients[i], "level");
        for (unsigned number = 0; number < 3 + i; number++)
            streamd_release(clients[i], workload_hold(clients[i], number));
    }
    streamd_close(clients[0]);
    workload_hold(clients[1], 20);
    streamd_acquire(clients[1], &(streamd_use){.asset = workload_asset(clients[1], 20)},
                    &(streamd_handle){0});
    streamd_close(clients[1]);
    cr_assert_eq(database_uses(scratch_path("a.db")), 3);
    cr_assert_eq(database_uses(scratch_path("b.db")), 6);
    cr_assert_str_empty(logged);
}

Test(embed, it_leaves_no_thread_descriptor_or_signal_handler)
{
    workload_write_assets();
    struct sigaction before[NSIG] = {0}, during;
    sigset_t mask_before, mask_during;
    size_t threads = process_count(getpid(), "task");
    pthread_sigmask(SIG_BLOCK, NULL, &mask_before);
    for (int signal = 1; signal < NSIG; signal++)
        sigaction(signal, NULL, &before[signal]);
    streamd_embed_options options = options_for("a");
    options.watch = true;
    play(options); /* libuv keeps one pipe from its first use on */
    size_t descriptors = process_count(getpid(), "fd");

    streamd_client *client = start(options);
    pthread_sigmask(SIG_BLOCK, NULL, &mask_during);
    for (int signal = 1; signal < NSIG; signal++) {
        cr_assert(sigaction(signal, NULL, &during) ||
                  during.sa_handler == before[signal].sa_handler);
        cr_assert_eq(sigismember(&mask_before, signal), sigismember(&mask_during, signal));
    }
    workload_hold(client, 1);
    streamd_close(client);
    cr_assert_eq(process_count(getpid(), "fd"), descriptors);
    WAIT_UNTIL(process_count(getpid(), "task") == threads);
}

/* A thread of the daemon's that took this signal would end the process. */
Test(embed, signals_are_left_to_the_games_threads)
{
    workload_write_assets();
    streamd_embed_options options = options_for("a");
    options.watch = true;
    streamd_client *client = start(options);
    char *tasks = scratch_keep(text_format("grep -l '^Name:.\\(streamd\\|stats\\)' "
                                           "/proc/%d/task/*/status | cut -d/ -f5",
                                           getpid()));
    unsigned signalled = 0;
    char *next = (char *)process_run(ARGS("sh", "-c", tasks)).out;
    for (long thread; (thread = strtol(next, &next, 10));)
        signalled +=
            !syscall(SYS_tgkill, getpid(), thread, SIGUSR1); /* an idle one may have ended */
    cr_assert_geq(signalled, 3);
    workload_hold(client, 1);
    streamd_close(client);
}

Test(embed, a_game_may_trap_on_floats_and_close_its_standard_input)
{
    workload_write_assets();
    streamd_embed_options options = options_for("a");
    close(STDIN_FILENO);
    feenableexcept(FE_ALL_EXCEPT);
    streamd_client *client;
    streamd_status status = streamd_embed_open(&options, &client);
    fedisableexcept(FE_ALL_EXCEPT);
    cr_assert_eq(status, STREAMD_OK);
    workload_run(&(workload_t){client, .random = 1}, 20);
    streamd_close(client);
}

static void expect_failure(streamd_embed_options options, streamd_status status, const char *words)
{
    *logged = '\0';
    streamd_client *client = (streamd_client *)logged;
    cr_assert_eq(streamd_embed_open(&options, &client), status, "%s", words);
    cr_assert_null(client);
    cr_assert(strstr(logged, words), "%s", logged);
}

Test(embed, a_failure_to_start_is_returned_and_explained)
{
    const streamd_embed_options good = options_for("a");
    streamd_embed_options options = good;
    options.assets = ARGS(scratch_path("absent.zip"));
    expect_failure(options, STREAMD_ERROR_START, "absent.zip");
    options = good;
    options.settings = ARGS("devise = hdd");
    expect_failure(options, STREAMD_ERROR_ARGUMENT, "did you mean 'device'");
    options.settings = ARGS("device");
    expect_failure(options, STREAMD_ERROR_ARGUMENT, "name=value");
    options.settings = ARGS("read-only=on");
    expect_failure(options, STREAMD_ERROR_ARGUMENT, "shipped-cache");
    options = good;
    options.size = sizeof options;
    options.store = (streamd_store)3;
    expect_failure(options, STREAMD_ERROR_ARGUMENT, "store");
    options = good;
    options.budget_bytes = 64;
    expect_failure(options, STREAMD_ERROR_ARGUMENT, "budget");
    options = good;
    options.client = &(streamd_options){.max_handles = UINT32_MAX};
    expect_failure(options, STREAMD_ERROR_ARGUMENT, "");
}

Test(embed, too_few_descriptors_are_a_failure_with_a_message)
{
    workload_write_assets();
    const streamd_embed_options options = options_for("a");
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    rlim_t open_now = process_count(getpid(), "fd");
    streamd_client *client = NULL;
    for (rlim_t spare = 0; !client; spare++) {
        cr_assert_lt(spare, 40);
        *logged = '\0';
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){open_now + spare, usual.rlim_max});
        streamd_status status = streamd_embed_open(&options, &client);
        cr_assert(!status || (status == STREAMD_ERROR_START && strstr(logged, "ulimit -n")), "%s",
                  logged);
    }
    workload_hold(client, 0);
    setrlimit(RLIMIT_NOFILE, &usual);
    streamd_close(client);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
Test(embed, too_little_address_space_is_named_as_the_only_cause)
{
    workload_write_assets();
    const streamd_embed_options options = options_for("a");
    /* The C library reserves 64 MiB for each thread's arena, whenever that happens to fit. */
    mallopt(M_ARENA_MAX, 1);
    struct rlimit usual;
    getrlimit(RLIMIT_AS, &usual);
    streamd_client *client = NULL;
    for (rlim_t spare = 1 << 20; !client; spare += 4 << 20) {
        cr_assert_lt(spare, 256 << 20);
        *logged = '\0';
        rlim_t limit = process_memory(getpid(), "VmSize") + spare;
        setrlimit(RLIMIT_AS, &(struct rlimit){limit, usual.rlim_max});
        streamd_status status = streamd_embed_open(&options, &client);
        setrlimit(RLIMIT_AS, &usual);
        cr_assert(!status || (strstr(logged, "(ulimit -v)") && !strstr(logged, "ulimit -n")), "%s",
                  logged);
    }
    streamd_close(client);
}
#endif

Test(embed, a_limit_on_file_size_never_kills_the_game)
{
    /* Its copy in the cache would pass the limit. */
    scratch_write_wav("assets/long.wav", 1, 2 << 20, 1, 44100);
    streamd_embed_options options = options_for("a");
    options.watch = true;
    options.budget_bytes = 8 << 20;
    options.client = &(streamd_options){.max_names = 64, .open_timeout_ms = 60000};
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = 1 << 20;
    setrlimit(RLIMIT_FSIZE, &limit);
    expect_failure(options, STREAMD_ERROR_START, "ulimit -f");

    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_FSIZE, &limit);
    streamd_client *client = start(options);
    limit.rlim_cur = 1 << 20;
    setrlimit(RLIMIT_FSIZE, &limit);
    streamd_use use = {.asset = client_asset(client, "long.wav", STREAMD_KIND_SOUND)};
    streamd_handle handle;
    streamd_acquire(client, &use, &handle);
    cr_expect_eq(client_await(client, handle), STREAMD_OK);
    WAIT_UNTIL(strstr(logged, strerror(EFBIG)));
    streamd_close(client);
}

Test(embed, settings_reach_the_daemon)
{
    workload_write_assets();
    streamd_embed_options options = options_for("a");
    options.settings = ARGS("budget = 2M", "rule=data/ac.bin=always");
    streamd_client *client = start(options);
    streamd_counters counters = {0};
    WAIT_UNTIL((streamd_get_counters(client, &counters), counters.used_bytes));
    cr_assert_eq(counters.budget_bytes, 2 << 20);
    streamd_close(client);
}

static void *refuse_to_write(void *options)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_WRONLY | O_RDWR | O_CREAT, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EROFS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(
        !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(steps), steps}));
    CHECK(open(scratch_path("probe"), O_WRONLY | O_CREAT, 0600) < 0 && errno == EROFS);
    streamd_client *client;
    CHECK(streamd_embed_open(options, &client) == STREAMD_OK);
    return client;
}

/* The daemon's threads inherit a filter under which no file can be opened for writing, even by
 * root. */
static streamd_client *start_with_no_writable_disk(streamd_embed_options options)
{
    pthread_t thread;
    void *client;
    cr_assert(!pthread_create(&thread, NULL, refuse_to_write, &options));
    pthread_join(thread, &client);
    return client;
}

Test(embed, a_shipped_game_needs_no_writable_disk_and_no_home)
{
    workload_write_assets();
    daemon_t studio = daemon_start(NULL);
    streamd_client *client = daemon_client(&studio, NULL);
    client_enter_loaded(client, "level");
    streamd_use use = {.asset = workload_asset(client, 3), .latency = STREAMD_LATENCY_LOW};
    streamd_handle handle;
    streamd_acquire(client, &use, &handle);
    client_await(client, handle);
    streamd_close(client);
    cr_assert_eq(daemon_ctl(&studio, ARGS("cache")).status, 0);
    daemon_stop(&studio);
    cr_assert(!chmod(studio.db, 0444));

    clearenv();
    streamd_embed_options options = options_for("unused");
    options.db = options.cache = NULL;
    options.read_only = true;
    options.profile = studio.db;
    options.shipped_cache = scratch_path("cache");
    client = start_with_no_writable_disk(options);
    client_enter_loaded(client, "level");
    use.asset = workload_asset(client, 3);
    cr_assert_eq(streamd_open_cursor(client, &use, NULL, 0, &handle), STREAMD_OK, "not learned");
    workload_run(&(workload_t){client, .random = 1}, 60);
    streamd_close(client);
    cr_assert_str_empty(logged);
}

Test(embed, a_disk_that_turns_out_read_only_costs_only_messages)
{
    workload_write_assets();
    streamd_embed_options options = options_for("a");
    options.watch = true;
    streamd_client *client = start_with_no_writable_disk(options);
    workload_run(&(workload_t){client, .random = 1}, 60);
    streamd_close(client);
    cr_assert(strstr(logged, "a.db") && strstr(logged, "a-cache"), "%s", logged);
}

Test(embed, a_load_that_hangs_costs_neither_the_close_nor_the_statistics)
{
    workload_write_assets();
    size_t threads = process_count(getpid(), "task");
    setenv(BAD_DISK_VARIABLE, scratch_path("disk/"), 1);
    streamd_client *client = start(options_for("a"));
    client_enter_loaded(client, "level");
    const char *hanging = scratch_write_text("disk/" BAD_DISK_HANGING, "");
    const char *hung = scratch_path("disk/" BAD_DISK_HUNG);
    streamd_acquire(client, &(streamd_use){.asset = workload_asset(client, 1)},
                    &(streamd_handle){0});
    WAIT_UNTIL(!access(hung, F_OK));
    streamd_close(client);
    cr_assert(strstr(logged, "stuck"), "%s", logged);
    cr_assert_eq(database_uses(scratch_path("a.db")), 1);

    unlink(hanging);
    WAIT_UNTIL(process_count(getpid(), "task") == threads);
}
