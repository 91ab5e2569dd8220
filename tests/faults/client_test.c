/* One client misbehaves in a process of its own, while another plays on and checks every byte. */
#include "base/memory.h"
#include "tests/faults/raw.h"
#include "tests/support/workload.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define PINNED_ASSETS 8
#define FLOOD_USES 8192

static daemon_t running;
static workload_t bystander;
static size_t descriptors;

/* Files come and go with the loads, so only these are counted. */
static size_t client_descriptors(void)
{
    const char *count = scratch_keep(text_format(
        "ls -l /proc/%d/fd | grep -cE 'socket:|eventfd|memfd:|pipe:'", running.process));
    return strtoul(process_run(ARGS("sh", "-c", count)).out, NULL, 10);
}

static void set_up(void)
{
    workload_write_assets();
    running = daemon_start(ARGS("--budget", "1M", "--watch", "off"));
    bystander = (workload_t){daemon_client(&running, NULL), .random = 1};
    descriptors = client_descriptors();
}

/* Everything of the other client's must have gone. */
static void tear_down(void)
{
    workload_run(&bystander, 20);
    workload_end(&bystander);
    WAIT_UNTIL(daemon_number(&running, "clients") == 1 && !daemon_number(&running, "holds"));
    CHECK(daemon_number(&running, "held_bytes") == 0);
    /* A closed game's memory is unmapped some time after its holds have gone. */
    WAIT_UNTIL(process_mappings(running.process, "memfd:streamd-region") == 1);
    WAIT_UNTIL(process_mappings(running.process, "memfd:raw") == 0);
    WAIT_UNTIL(client_descriptors() <= descriptors);
    streamd_counters counters = {0};
    CHECK(streamd_get_counters(bystander.client, &counters) == STREAMD_OK);
    CHECK(counters.connections == 1);
    streamd_close(bystander.client);
    daemon_stop(&running);
}

static void be_ready(void)
{
    raise(SIGSTOP);
}

/* Returns once `misbehave` has called be_ready, in which it then stands frozen. */
static pid_t start_rogue(void (*misbehave)(void))
{
    pid_t rogue = fork();
    if (!rogue) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        misbehave();
        for (;;)
            pause();
    }
    int status;
    cr_assert(waitpid(rogue, &status, WUNTRACED) == rogue && WIFSTOPPED(status));
    return rogue;
}

static void end_rogue(pid_t rogue)
{
    kill(rogue, SIGKILL);
    cr_assert_eq(process_wait(rogue), 128 + SIGKILL);
}

static void survive(void (*misbehave)(void))
{
    set_up();
    pid_t rogue = start_rogue(misbehave);
    kill(rogue, SIGCONT);
    workload_run(&bystander, 200);
    end_rogue(rogue);
    tear_down();
}

static void play_for_ever(void)
{
    workload_t workload = {daemon_client(&running, NULL), .random = (uint64_t)getpid()};
    workload_run(&workload, 3);
    for (be_ready();; usleep(100))
        workload_step(&workload);
}

Test(client, killed_with_loads_and_references_outstanding)
{
    set_up();
    for (unsigned life = 0; life < 10; life++) {
        pid_t rogue = start_rogue(play_for_ever);
        kill(rogue, SIGCONT);
        workload_run(&bystander, life);
        end_rogue(rogue);
    }
    tear_down();
}

static void freeze_with_pins(void)
{
    streamd_client *client = daemon_client(&running, NULL);
    streamd_span spans[PINNED_ASSETS];
    for (unsigned i = 0; i < PINNED_ASSETS; i++) {
        streamd_handle handle = workload_hold(client, 2 * i);
        WAIT_UNTIL(streamd_pin(client, handle, 0, &spans[i]) == STREAMD_OK);
        streamd_release(client, workload_hold(client, 30 - 2 * i)); /* leaves holes between */
    }
    be_ready();
    for (unsigned i = 0; i < PINNED_ASSETS; i++)
        for (size_t at = 0; at < spans[i].bytes; at++)
            CHECK(((const uint8_t *)spans[i].data)[at] == pattern_byte(2 * i, at));
    _exit(0);
}

Test(client, frozen_with_pins_which_are_intact_when_it_wakes)
{
    set_up();
    pid_t rogue = start_rogue(freeze_with_pins);
    WAIT_UNTIL((workload_run(&bystander, 100), daemon_number(&running, "evicted_bytes") > 8 << 20));
    kill(rogue, SIGCONT);
    cr_assert_eq(process_wait(rogue), 0);
    tear_down();
}

/* Frames that are dear to count: every use counts for every context. */
static void flood_with_frames(void)
{
    raw_game_t game = raw_game(running.socket, 1, 1024);
    static struct {
        wire_frame_t header;
        wire_visit_t visits[REGION_VISITS];
        wire_use_t uses[FLOOD_USES];
    } frame = {{.visit_count = REGION_VISITS, .use_count = FLOOD_USES}, {{0}}, {{0}}};
    char name[32];
    for (uint32_t i = 0; i < 2 * REGION_VISITS; i++) {
        snprintf(name, sizeof name, "flood/%u-", i);
        raw_add_name(&game, name, i < REGION_VISITS ? NAME_KIND_CONTEXT : STREAMD_KIND_BLOB);
    }
    for (uint32_t i = 0; i < REGION_VISITS; i++)
        frame.visits[i] = (wire_visit_t){.serial = i, .name = i};
    for (uint32_t i = 0; i < FLOOD_USES; i++)
        frame.uses[i] = (wire_use_t){.name = REGION_VISITS + i % 64, .count = 1};
    for (be_ready();;)
        CHECK(raw_send(game.socket, WIRE_FRAME, &frame, sizeof frame));
}

Test(client, floods_the_socket)
{
    set_up();
    pid_t rogue = start_rogue(flood_with_frames);
    kill(rogue, SIGCONT);
    /* Only a daemon that answers in the middle of a frame can give such a number. */
    WAIT_UNTIL((uint64_t)daemon_number(&running, "uses") % FLOOD_USES);
    workload_run(&bystander, 50);
    end_rogue(rogue);
    tear_down();
}

static void ask_and_never_read(void)
{
    static const char status[] = "{\"command\": \"status\"}";
    int tool = raw_tool(running.socket);
    fcntl(tool, F_SETFL, O_NONBLOCK);
    /* The daemon has stopped listening once the socket stays full. */
    for (int refusals = 0; refusals < 100; usleep(refusals ? 200 : 0))
        refusals = raw_send(tool, WIRE_REQUEST, status, sizeof status - 1) ? 0 : refusals + 1;
    CHECK(errno == EAGAIN);
    be_ready();
}

Test(client, asks_and_never_reads)
{
    survive(ask_and_never_read);
}

static void stop_in_mid_message(void)
{
    for (int i = 0; i < 300; i++)
        raw_connect(running.socket);
    raw_game_t game = raw_game(running.socket, 1, 1);
    CHECK(write(game.socket, &(wire_header_t){WIRE_MAX_PAYLOAD_BYTES, WIRE_FRAME}, 8) == 8);
    be_ready();
}

Test(client, opens_connections_and_says_nothing)
{
    survive(stop_in_mid_message);
}

static void abuse_the_doorbell(void)
{
    raw_game_t game = raw_game(running.socket, 1, 1);
    be_ready();
    /* It takes the rings back too, so the daemon finds the descriptor empty, and blocking. */
    for (;;) {
        eventfd_write(game.doorbell, 1);
        preadv2(game.doorbell, &(struct iovec){&(uint64_t){0}, 8}, 1, -1, RWF_NOWAIT);
    }
}

Test(client, rings_without_end)
{
    survive(abuse_the_doorbell);
}

static void churn_contexts(void)
{
    raw_game_t game = raw_game(running.socket, 1, REGION_MAX_NAMES);
    POKE(game.region.header->visits_in_use, REGION_VISITS);
    be_ready();
    for (uint64_t serial = 1; serial < REGION_MAX_NAMES; serial++) {
        char name[32];
        snprintf(name, sizeof name, "zone %u", (unsigned)serial);
        region_visit_t *visit = &game.region.header->visits[serial % REGION_VISITS];
        POKE(visit->left_us, INT64_MAX);
        atomic_store(&visit->state, serial << 32 |
                                        raw_add_name(&game, name, NAME_KIND_CONTEXT) << 8 |
                                        (serial % 2 ? VISIT_ENTERED : VISIT_EXPECTED));
        if (serial % REGION_VISITS == 0) {
            eventfd_write(game.doorbell, 1);
            usleep(100);
        }
    }
}

Test(client, enters_and_expects_new_contexts_without_end)
{
    survive(churn_contexts);
}

/* Mostly values that pass the daemon's checks, since plain noise ends the connection at once. */
static void scribble_once(raw_game_t *game, uint64_t *random)
{
    region_t *region = &game->region;
    uint64_t value = random_next(random) >> random_below(random, 64);
    uint32_t hold = random_below(random, region->max_handles);
    uint64_t *words = (uint64_t *)region->header;
    switch (random_below(random, 64)) {
    case 0:
        words[random_below(random, (size_t)(region->text + 64 - (char *)words) / 8)] = value;
        break;
    case 1 ... 24:
        POKE(region->states[hold], value << HOLD_GENERATION_SHIFT |
                                       random_below(random, game->name_count) << 8 | (value & 15));
        break;
    case 25 ... 28:
        POKE(region->pins[hold], value);
        break;
    default:
        ((uint64_t *)&region->holds[hold])[random_below(random, 8)] = value;
        POKE(region->holds[hold].context, 0);
    }
}

static void scribble(void)
{
    be_ready();
    for (uint64_t random = 1;;) {
        raw_game_t game = raw_game(running.socket, 8, 8);
        raw_add_name(&game, "sound/bf.wav", STREAMD_KIND_SOUND);
        raw_add_name(&game, "sound/ab.wav", STREAMD_KIND_AUTO);
        raw_add_name(&game, "data/ac.bin", STREAMD_KIND_BLOB);
        raw_add_name(&game, "absent", STREAMD_KIND_BLOB);
        POKE(game.region.header->holds_in_use, UINT32_MAX);
        POKE(game.region.header->visits_in_use, UINT32_MAX);
        while (recv(game.socket, &(char){0}, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN) {
            for (int i = 0; i < 16; i++)
                scribble_once(&game, &random);
            eventfd_write(game.doorbell, 1);
            usleep(50);
        }
        socket_close_passed((int[]){game.socket, game.doorbell});
    }
}

Test(client, scribbles_over_its_region)
{
    survive(scribble);
}

Test(client, whose_region_is_noise_is_dropped_with_a_message)
{
    set_up();
    raw_game_t game = raw_game(running.socket, 64, 64);
    memset(game.region.header, 0xff, region_bytes(64, 64));
    eventfd_write(game.doorbell, 1);
    raw_await_hang_up(game.socket);
    cr_assert(strstr(daemon_log(&running), "region is damaged"));
    tear_down();
}
