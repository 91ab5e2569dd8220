/* The promises of the real-time calls: several threads, and no system call on a hit. */
#include "tests/client/churn.h"
#include "tests/client/host.h"

#include <criterion/criterion.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define THREADS 4
#define USES_PER_THREAD 200000

static streamd_client *client;
static churn_t churn;
static atomic_int finished;

static void *read_until_stopped(void *user)
{
    uint64_t *seed_then_reads = user;
    uint64_t seed = *seed_then_reads;
    for (*seed_then_reads = 0; !churn.stopping;)
        *seed_then_reads += churn_verify(&churn, &seed);
    return NULL;
}

Test(threads, readers_never_get_a_wrong_byte_while_handles_are_released_under_them)
{
    churn_prepare(&churn, 2 << 20);
    client = host_open(2 << 20, NULL);
    churn_start(&churn, client);
    pthread_t readers[2];
    uint64_t results[2] = {11, 12};
    for (int i = 0; i < 2; i++)
        pthread_create(&readers[i], NULL, read_until_stopped, &results[i]);
    WAIT_UNTIL(churn.loads >= 300);
    churn_stop(&churn);
    for (int i = 0; i < 2; i++) {
        pthread_join(readers[i], NULL);
        cr_expect_gt(results[i], 100);
    }
    host_close(client);
}

static void *use_many_times(void *user)
{
    streamd_box box = {{0, 0, 0}, {1, 1, (float)*(int *)user}};
    streamd_use use = {.asset = client_asset(client, "a", STREAMD_KIND_BLOB), .box = &box};
    for (int i = 0; i < USES_PER_THREAD; i++) {
        streamd_handle handle;
        CHECK(streamd_acquire(client, &use, &handle) == STREAMD_OK);
        CHECK(streamd_release(client, handle) == STREAMD_OK);
    }
    finished++;
    return NULL;
}

static uint64_t flush_and_count(void)
{
    streamd_counters counters = {0};
    streamd_flush(client);
    streamd_get_counters(client, &counters);
    CHECK(counters.dropped_uses == 0);
    return counters.reported_uses;
}

Test(threads, every_use_from_every_thread_reaches_the_database)
{
    scratch_write_blob("assets/a", 1, 100);
    client = host_open(1 << 20, NULL);
    client_enter_loaded(client, "level");
    cr_assert_eq(load_named(client, "a", STREAMD_KIND_BLOB, NULL), STREAMD_OK);
    pthread_t threads[THREADS];
    int heights[THREADS] = {1, 2, 9, 3};
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, use_many_times, &heights[i]);
    WAIT_UNTIL(flush_and_count() == THREADS * USES_PER_THREAD + 1);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    host_close(client);

    json_t *stats = process_run_json(
        ARGS((STREAMCTL), "stats", "level", "--json", "--db", scratch_path("stats.db")));
    json_t *row = json_array_get(stats, 0);
    cr_expect_eq(json_number_at(row, "uses"), THREADS * USES_PER_THREAD + 1);
    cr_expect_eq(json_number_value(json_array_get(json_object_get(row, "box"), 5)), 9);
    json_decref(stats);
}

/* From here on, any system call of this thread but ppoll kills the process. Ending a thread takes
 * other calls, so this one sleeps in ppoll until the test exits. */
static void forbid_system_calls(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ppoll, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}));
}

static void *hit_without_system_calls(void *user)
{
    streamd_use use = {.asset = *(streamd_asset *)user, .box = &(streamd_box){{0}, {1, 1, 1}}};
    static int16_t samples[512];
    int failures = 0;
    forbid_system_calls();
    for (int i = 0; i < 1000; i++) {
        streamd_handle reference, cursor;
        streamd_span span;
        failures += streamd_acquire(client, &use, &reference) != STREAMD_OK;
        failures += streamd_poll(client, reference) != STREAMD_OK;
        failures +=
            streamd_read(client, reference, 100, samples, sizeof samples, NULL) != STREAMD_OK;
        failures += streamd_pin(client, reference, 0, &span) != STREAMD_OK;
        failures += streamd_open_cursor(client, &use, NULL, 0, &cursor) != STREAMD_OK;
        failures += streamd_cursor_seek(client, cursor, 20000) != STREAMD_OK;
        failures += streamd_cursor_read(client, cursor, samples, 512, NULL) != STREAMD_OK;
        failures += streamd_release(client, cursor) != STREAMD_OK;
        failures += streamd_release(client, reference) != STREAMD_OK;
        streamd_set_viewer(client, 1, 2, 3);
    }
    finished = 1 + failures;
    for (;;)
        syscall(SYS_ppoll, NULL, 0, NULL, NULL);
    return NULL;
}

Test(threads, a_hit_makes_no_system_call)
{
    scratch_write_wav("assets/a.wav", 1, 50000, 1, 44100);
    client = host_open(1 << 20, NULL);
    cr_assert_eq(load_named(client, "a.wav", STREAMD_KIND_SOUND, NULL), STREAMD_OK);
    static streamd_asset asset;
    asset = streamd_asset_id("a.wav");
    pthread_t thread;
    pthread_create(&thread, NULL, hit_without_system_calls, &asset);
    WAIT_UNTIL(finished);
    cr_expect_eq(finished, 1);
    host_close(client);
}
