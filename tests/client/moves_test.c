/* Reads from this process while the daemon moves the bytes, is frozen in mid-move, and dies there.
 */
#include "client/state.h"
#include "tests/client/churn.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <sys/wait.h>

#define BUDGET (12 << 20)

static churn_t churn;

/* Looks at the table itself: +1 if a held block is partway up over its own bytes, -1 if down. */
static int direction_of_open_move(const streamd_client *client, size_t *held_index)
{
    const mapping_t *mapping = &client->mappings[client->newest];
    for (uint32_t i = 0; i < 2048; i++) {
        const table_slot_t *slot = &mapping->table.slots[i];
        uint64_t owner = slot->places[slot->version & 1].owner;
        place_t place;
        if (!owner || !place_read(mapping, slot, owner, &place) || !place.done ||
            place.done == place.bytes || labs(place.to - place.from) >= place.bytes)
            continue;
        for (*held_index = 0; *held_index < CHURN_HELD; ++*held_index) {
            unsigned file;
            streamd_handle handle = churn_pick(&churn, *held_index, &file);
            if (client->region.holds[handle.id & 0xfffff].binding >> 32 == owner >> 32)
                return place.to > place.from ? 1 : -1;
        }
    }
    return 0;
}

/* False if the handle went stale meanwhile. */
static bool verify_whole(size_t held_index)
{
    unsigned file;
    streamd_handle handle = churn_pick(&churn, held_index, &file);
    bool right = holds_pattern(churn.client, handle, file, churn.sizes[file]);
    cr_assert(right || streamd_poll(churn.client, handle) != STREAMD_OK);
    return right;
}

static void *read_until_stopped(void *user)
{
    for (uint64_t seed = 5; !churn.stopping;)
        *(uint64_t *)user += churn_verify(&churn, &seed);
    return NULL;
}

/* Leaves the daemon stopped if it caught it in a move in that direction. */
static bool catch_in_move(const daemon_t *daemon, int direction, size_t *held_index)
{
    if (direction_of_open_move(churn.client, held_index) != direction)
        return false;
    kill(daemon->process, SIGSTOP);
    cr_assert_eq(waitpid(daemon->process, NULL, WUNTRACED), daemon->process);
    if (direction_of_open_move(churn.client, held_index) == direction && verify_whole(*held_index))
        return true;
    kill(daemon->process, SIGCONT);
    return false;
}

static void kill_in_move(int direction)
{
    churn_prepare(&churn, BUDGET);
    daemon_t daemon = daemon_start(ARGS("--budget", "12M"));
    streamd_client *client = daemon_client(&daemon, NULL);
    churn_start(&churn, client);
    pthread_t reader;
    uint64_t reads = 0;
    pthread_create(&reader, NULL, read_until_stopped, &reads);

    for (size_t i = 0; i < CHURN_HELD; i++)
        WAIT_UNTIL(churn.held[i]);
    size_t held_index;
    for (int freezes = 0; freezes < 3; freezes++) {
        kill(daemon.process, SIGCONT);
        WAIT_UNTIL(catch_in_move(&daemon, direction, &held_index));
    }
    daemon_kill(&daemon);
    WAIT_UNTIL(streamd_flush(client) == STREAMD_DISCONNECTED);
    churn_stop(&churn);
    pthread_join(reader, NULL);

    size_t readable = 0;
    for (size_t i = 0; i < CHURN_HELD; i++)
        readable += verify_whole(i);
    cr_expect_geq(readable, CHURN_HELD - 1);
    cr_expect_gt(reads, 100);
    streamd_close(client);
}

Test(moves, no_wrong_byte_with_the_daemon_stopped_and_killed_in_a_downward_move)
{
    kill_in_move(-1);
}

Test(moves, no_wrong_byte_with_the_daemon_stopped_and_killed_in_an_upward_move)
{
    kill_in_move(1);
}
