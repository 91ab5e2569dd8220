/* soak [SECONDS]: eight games play against one daemon in a heap that is too small for them, and
 * check every byte. Each closes and opens its client now and then. The run fails if the memory or
 * the descriptors of any process are higher in its last quarter than in its second. */
#include "base/memory.h"
#include "base/text.h"
#include "tests/support/daemon.h"
#include "tests/support/workload.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define GAMES 8
#define FRAME_US 16000
#define FRAMES_A_CONNECTION 2000
#define SAMPLES_A_QUARTER 30
#define SLACK_BYTES (512 << 10)
/* A game between connections, and files that are open for a load. */
#define SLACK_DESCRIPTORS 4

typedef struct board {
    atomic_bool stopping;
    _Atomic uint64_t verified_bytes;
    _Atomic uint64_t finished;
    _Atomic uint64_t failed;
    _Atomic uint64_t connections;
} board_t;

/* Means over a quarter. */
typedef struct footprint {
    double bytes;
    double descriptors;
} footprint_t;

static void play(const daemon_t *daemon, board_t *board, uint64_t random)
{
    while (!board->stopping) {
        workload_t game = {daemon_client(daemon, NULL), .random = random_next(&random)};
        uint64_t frames = random_below(&random, FRAMES_A_CONNECTION);
        for (; frames && !board->stopping; frames--) {
            workload_step(&game);
            usleep(FRAME_US);
        }
        streamd_close(game.client);
        board->verified_bytes += game.verified_bytes;
        board->finished += game.finished;
        board->failed += game.failed;
        board->connections++;
    }
}

static pid_t start_game(const daemon_t *daemon, board_t *board, uint64_t seed)
{
    pid_t game = fork();
    CHECK(game >= 0);
    if (game)
        return game;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    play(daemon, board, seed);
    _exit(0);
}

static void watch_a_quarter(const pid_t *processes, footprint_t *footprints, int64_t span_us)
{
    for (int sample = 0; sample < SAMPLES_A_QUARTER; sample++) {
        clock_sleep_until_us(clock_now_us() + span_us / SAMPLES_A_QUARTER);
        CHECK(waitpid(-1, NULL, WNOHANG) == 0);
        for (size_t i = 0; i <= GAMES; i++) {
            size_t bytes =
                process_memory(processes[i], "RssAnon") + process_memory(processes[i], "RssShmem");
            footprints[i].bytes += (double)bytes / SAMPLES_A_QUARTER;
            footprints[i].descriptors +=
                (double)process_count(processes[i], "fd") / SAMPLES_A_QUARTER;
        }
    }
}

int main(int argc, char **argv)
{
    int64_t seconds = argc > 1 ? strtol(argv[1], NULL, 10) : 600;
    CHECK(seconds > 0);
    workload_write_assets();
    daemon_t daemon = daemon_start(ARGS("--budget", "2M"));
    board_t *board =
        mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t processes[GAMES + 1] = {daemon.process};
    for (size_t i = 1; i <= GAMES; i++)
        processes[i] = start_game(&daemon, board, i);

    footprint_t quarters[4][GAMES + 1] = {0};
    printf("%8s %22s %22s\n", "seconds", "daemon: memory, fds", "a game: memory, fds");
    for (int i = 0; i < 4; i++) {
        watch_a_quarter(processes, quarters[i], seconds * 250000);
        printf("%8.0f", (double)seconds * (i + 1) / 4);
        for (size_t k = 0; k < 2; k++)
            printf(" %15s %6.1f", text_of_size((uint64_t)quarters[i][k].bytes).text,
                   quarters[i][k].descriptors);
        printf("\n");
        fflush(stdout);
    }
    board->stopping = true;
    for (size_t i = 1; i <= GAMES; i++)
        CHECK(process_wait(processes[i]) == 0);
    WAIT_UNTIL(!daemon_number(&daemon, "holds"));
    printf("%s verified in %llu holds and %llu connections; %llu holds found no room; %s moved\n",
           text_of_size(board->verified_bytes).text, (unsigned long long)board->finished,
           (unsigned long long)board->connections, (unsigned long long)board->failed,
           text_of_size((uint64_t)daemon_number(&daemon, "moved_bytes")).text);
    daemon_stop(&daemon);

    CHECK(board->finished > board->failed);
    for (size_t i = 0; i <= GAMES; i++) {
        CHECK(quarters[3][i].bytes <= quarters[1][i].bytes + SLACK_BYTES);
        CHECK(quarters[3][i].descriptors <= quarters[1][i].descriptors + SLACK_DESCRIPTORS);
    }
    puts("Every byte was right, and memory and descriptors stayed flat.");
    return 0;
}
