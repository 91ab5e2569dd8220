/* The game's view of a daemon that is absent, stopped or killed. A call that blocked would hang
 * these tests, since the daemon is left stopped until the game has gone on without it. */
#include "base/memory.h"
#include "client/state.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#define SMALL_HEAP ARGS("--budget", "1M")

static streamd_counters counters_of(streamd_client *client)
{
    streamd_counters counters = {0};
    streamd_get_counters(client, &counters);
    return counters;
}

static void freeze(const daemon_t *daemon)
{
    kill(daemon->process, SIGSTOP);
    CHECK(waitpid(daemon->process, NULL, WUNTRACED) == daemon->process);
}

static size_t heaps_mapped(void)
{
    return process_mappings(getpid(), "memfd:streamd-heap");
}

Test(daemon, a_game_that_starts_first_is_told_so_and_served_once_one_appears)
{
    workload_write_assets();
    streamd_client *client;
    streamd_options options = {.socket = scratch_path("daemon.sock")};
    cr_assert_eq(streamd_open(&options, &client), STREAMD_DISCONNECTED);
    streamd_handle handle;
    streamd_use use = {.asset = workload_asset(client, 2)};
    cr_assert_eq(streamd_acquire(client, &use, &handle), STREAMD_DISCONNECTED);
    cr_assert_eq(streamd_flush(client), STREAMD_DISCONNECTED);

    daemon_t daemon = daemon_start(NULL);
    cr_assert_eq(client_await(client, handle), STREAMD_OK);
    workload_verify(client, handle, 2);
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(daemon, while_it_is_stopped_hits_are_served_and_uses_are_dropped_and_counted)
{
    workload_write_assets();
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = daemon_client(&daemon, &(streamd_options){.max_frame_uses = 8});
    streamd_handle held = workload_hold(client, 4), missed, hit;
    freeze(&daemon);

    streamd_use use = {.asset = workload_asset(client, 6)};
    cr_assert_eq(streamd_acquire(client, &use, &missed), STREAMD_PENDING);
    use.asset = workload_asset(client, 4);
    while (!counters_of(client).dropped_uses) {
        use.latency_ms++;
        cr_assert_eq(streamd_acquire(client, &use, &hit), STREAMD_OK);
        streamd_release(client, hit);
        cr_assert_eq(streamd_flush(client), STREAMD_OK);
    }
    workload_verify(client, held, 4);
    streamd_client *late;
    streamd_options options = {.socket = daemon.socket, .open_timeout_ms = 1};
    cr_assert_eq(streamd_open(&options, &late), STREAMD_DISCONNECTED);

    kill(daemon.process, SIGCONT);
    cr_assert_eq(client_await(client, missed), STREAMD_OK);
    workload_verify(client, missed, 6);
    workload_hold(late, 8);
    streamd_close(late);
    freeze(&daemon);
    streamd_close(client);
    daemon_kill(&daemon);
}

Test(daemon, visits_do_not_pile_up_while_it_has_not_answered_the_greeting)
{
    workload_write_assets();
    daemon_t daemon = daemon_start(NULL);
    freeze(&daemon);
    streamd_client *client;
    streamd_options options = {.socket = daemon.socket, .open_timeout_ms = 1};
    cr_assert_eq(streamd_open(&options, &client), STREAMD_DISCONNECTED);
    streamd_context level, context;
    streamd_register_context(client, "level", &level);
    streamd_enter(client, level);
    streamd_handle early;
    streamd_acquire(client, &(streamd_use){.asset = workload_asset(client, 2)}, &early);
    for (int i = 0; i < 1000; i++) {
        streamd_register_context(client, "grenade", &context);
        cr_assert_eq(streamd_enter(client, context), STREAMD_OK, "round %d", i);
        streamd_leave(client, context);
        cr_assert_eq(streamd_flush(client), STREAMD_DISCONNECTED);
    }

    kill(daemon.process, SIGCONT);
    cr_assert_eq(client_await(client, early), STREAMD_OK);
    WAIT_UNTIL((streamd_flush(client), streamd_get_progress(client, level, NULL) == STREAMD_OK));
    cr_expect(counters_of(client).reported_uses == 1 && !counters_of(client).dropped_uses);
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(daemon, its_successor_restores_references_and_contexts_and_the_old_heap_goes)
{
    workload_write_assets();
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = daemon_client(&daemon, NULL);
    client_enter_loaded(client, "level");
    streamd_handle held = workload_hold(client, 4), pinned = workload_hold(client, 6);
    streamd_span span;
    WAIT_UNTIL(streamd_pin(client, pinned, 0, &span) == STREAMD_OK);
    daemon_kill(&daemon);
    WAIT_UNTIL(streamd_flush(client) == STREAMD_DISCONNECTED);
    workload_verify(client, held, 4);

    unlink(daemon.db);
    daemon = daemon_start(NULL);
    WAIT_UNTIL(streamd_flush(client) == STREAMD_OK);
    workload_hold(client, 8);
    WAIT_UNTIL(daemon_number(&daemon, "resident_assets") == 3);
    streamd_flush(client);
    json_t *used = daemon_ctl_json(&daemon, ARGS("stats", "level"));
    cr_assert_eq(json_array_size(used), 1);
    json_decref(used);

    cr_assert_eq(heaps_mapped(), 2);
    cr_assert_eq(((const uint8_t *)span.data)[span.bytes - 1], pattern_byte(6, span.bytes - 1));
    streamd_unpin(client, pinned);
    WAIT_UNTIL((streamd_flush(client), heaps_mapped() == 1));
    workload_verify(client, held, 4);
    workload_verify(client, pinned, 6);
    streamd_close(client);
    daemon_stop(&daemon);
}

/* A lock lasts as long as the open file that it was taken on, and so shows when that is freed. */
Test(daemon, a_dead_heap_is_freed_by_the_next_one_and_not_in_a_flush)
{
    daemon_t daemon = daemon_start(NULL);
    streamd_client *client = daemon_client(&daemon, NULL);
    int heap = os_handle_native(client->mappings[client->newest].heap.handle);
    int probe = open(scratch_keep(text_format("/proc/self/fd/%d", heap)), O_RDONLY | O_CLOEXEC);
    cr_assert(probe >= 0 && !flock(heap, LOCK_EX));
    daemon_kill(&daemon);
    daemon = daemon_start(NULL);
    WAIT_UNTIL((streamd_flush(client), counters_of(client).connections == 2));
    freeze(&daemon);
    WAIT_UNTIL((streamd_flush(client), fcntl(heap, F_GETFD) < 0));
    cr_assert_eq(heaps_mapped(), 1);
    cr_assert(flock(probe, LOCK_EX | LOCK_NB), "the game freed it");
    kill(daemon.process, SIGCONT);
    WAIT_UNTIL(!flock(probe, LOCK_EX | LOCK_NB));
    streamd_close(client);
    daemon_stop(&daemon);
}

Test(daemon, a_game_that_pins_too_many_dead_heaps_is_refused_until_it_lets_one_go)
{
    workload_write_assets();
    daemon_t daemon = daemon_start(SMALL_HEAP);
    streamd_client *client = daemon_client(&daemon, NULL);
    streamd_handle handles[MAPPINGS];
    for (unsigned life = 1; life < MAPPINGS; life++) {
        handles[life] = workload_hold(client, life);
        WAIT_UNTIL(streamd_pin(client, handles[life], 0, &(streamd_span){0}) == STREAMD_OK);
        daemon_kill(&daemon);
        daemon = daemon_start(SMALL_HEAP);
    }
    WAIT_UNTIL(streamd_flush(client) == STREAMD_ERROR_REFUSED);
    streamd_release(client, handles[1]);
    client->connection.next_attempt_us = 0;
    WAIT_UNTIL(streamd_flush(client) == STREAMD_OK);
    for (unsigned life = 2; life < MAPPINGS; life++)
        workload_verify(client, handles[life], life);
    streamd_close(client);
    daemon_stop(&daemon);
}

typedef struct player {
    workload_t workload;
    _Atomic uint64_t frames;
    _Atomic uint64_t finished;
    atomic_bool stopping;
    pthread_t thread;
} player_t;

static void *play(void *user)
{
    player_t *player = user;
    for (; !player->stopping; player->frames++) {
        workload_step(&player->workload);
        player->finished = player->workload.finished;
        usleep(100);
    }
    return NULL;
}

static void await_growth(_Atomic uint64_t *count, uint64_t by)
{
    uint64_t goal = *count + by;
    WAIT_UNTIL(*count >= goal);
}

/* More daemons than the client has places for heaps. */
Test(daemon, a_busy_game_outlives_one_after_another_stopped_and_killed_at_random)
{
    workload_write_assets();
    daemon_t daemon = daemon_start(SMALL_HEAP);
    streamd_client *client = daemon_client(&daemon, NULL);
    player_t players[2] = {{.workload = {client, .random = 1}},
                           {.workload = {client, .random = 2}}};
    for (int i = 0; i < 2; i++)
        pthread_create(&players[i].thread, NULL, play, &players[i]);
    uint64_t random = 3;
    for (unsigned life = 1; life <= MAPPINGS + 4; life++) {
        WAIT_UNTIL(counters_of(client).connections == life);
        /* Some die before the game has moved its holds over. */
        if (life % 3)
            await_growth(&players[life % 2].finished, 1 + random_below(&random, 20));
        if (random_below(&random, 2)) {
            freeze(&daemon);
            await_growth(&players[0].frames, 30);
        }
        daemon_kill(&daemon);
        daemon = daemon_start(SMALL_HEAP);
    }
    for (int i = 0; i < 2; i++) {
        await_growth(&players[i].finished, 50);
        players[i].stopping = true;
        pthread_join(players[i].thread, NULL);
        workload_end(&players[i].workload);
    }
    WAIT_UNTIL((streamd_flush(client), heaps_mapped() == 1));
    streamd_close(client);
    daemon_stop(&daemon);
}
