/* Loading through the daemon, from a client's request until the bytes are readable, against reading
 * the same files directly into memory that has already been touched. */
#include "base/memory.h"
#include "tests/assets/pack.h"
#include "tests/bench/report.h"
#include "tests/client/reading.h"

#include <fcntl.h>
#include <ftw.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define ROUNDS 7
#define BULK_BYTES (128 << 20)
#define BULK_BUDGET "--budget", "160M"
#define WAV_HEADER_BYTES 44
#define MISSES 600
#define MISS_BYTES (64 << 10)

typedef struct file_set {
    size_t count;
    size_t bytes; /* of each */
    const char **names;
    const char **paths;
} file_set_t;

static file_set_t write_files(const char *folder, size_t count, size_t bytes)
{
    file_set_t set = {count, bytes, scratch_keep(NEW_ARRAY(char *, count)),
                      scratch_keep(NEW_ARRAY(char *, count))};
    for (size_t i = 0; i < count; i++) {
        const char *name = scratch_keep(text_format("assets/%s/%zu-of.wav", folder, i));
        set.paths[i] = scratch_write_wav(name, i, bytes / 2, 1, 44100);
        set.names[i] = name + strlen("assets/");
    }
    return set;
}

static void read_directly(const file_set_t *set, size_t index, char *into)
{
    int fd = open(set->paths[index], O_RDONLY);
    CHECK(pread(fd, into, set->bytes, WAV_HEADER_BYTES) == (ssize_t)set->bytes);
    close(fd);
}

static int forget_file(const char *path, const struct stat *info, int type)
{
    int fd = type == FTW_F && S_ISREG(info->st_mode) ? open(path, O_RDONLY) : -1;
    if (fd >= 0) {
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
        close(fd);
    }
    return 0;
}

/* The files and the decoded cache leave the page cache; a virtual machine's host may still have
 * them. */
static void make_cold(void)
{
    sync();
    CHECK(!ftw(scratch_path("."), forget_file, 16));
}

static double time_direct(const file_set_t *set, char *memory)
{
    /* Every fork since the last time has left these pages to fault on their next write. */
    memset(memory, 1, BULK_BYTES);
    int64_t start = clock_now_us();
    for (size_t i = 0; i < set->count; i++)
        read_directly(set, i, memory + i * set->bytes);
    return (double)(clock_now_us() - start);
}

/* A new daemon each time, which knows nothing of the files but has them in its cache. */
static double time_daemon(const file_set_t *set, const char *const *arguments, bool cold)
{
    daemon_t daemon = daemon_start(arguments);
    streamd_client *client = daemon_client(&daemon, &(streamd_options){.untracked = true});
    streamd_asset *assets = NEW_ARRAY(streamd_asset, set->count);
    streamd_handle *handles = NEW_ARRAY(streamd_handle, set->count);
    for (size_t i = 0; i < set->count; i++)
        assets[i] = client_asset(client, set->names[i], STREAMD_KIND_SOUND);
    if (cold)
        make_cold();
    int64_t start = clock_now_us();
    for (size_t i = 0; i < set->count; i++)
        CHECK(streamd_acquire(client, &(streamd_use){.asset = assets[i]}, &handles[i]) >= 0);
    for (size_t i = 0; i < set->count; i++)
        WAIT_UNTIL(streamd_poll(client, handles[i]) == STREAMD_OK);
    double elapsed = (double)(clock_now_us() - start);
    CHECK(holds_pattern(client, handles[set->count - 1], set->count - 1, set->bytes));
    free(assets);
    free(handles);
    streamd_close(client);
    daemon_stop(&daemon);
    return elapsed;
}

static void bench_bulk(const char *size, size_t bytes)
{
    file_set_t set = write_files(size, BULK_BYTES / bytes, bytes);
    char *memory = malloc(BULK_BYTES);
    daemon_t daemon = daemon_start(NULL);
    CHECK(!daemon_ctl(&daemon, ARGS("cache")).status);
    daemon_stop(&daemon);
    scratch_warm_cache();
    for (int cold = 0; cold < 2; cold++) {
        double direct[ROUNDS], in_place[ROUNDS], cached[ROUNDS];
        size_t rounds = cold ? 3 : ROUNDS;
        for (size_t round = 0; round < rounds; round++) {
            if (cold)
                make_cold();
            direct[round] = BULK_BYTES / time_direct(&set, memory);
            in_place[round] =
                BULK_BYTES / time_daemon(&set, ARGS(BULK_BUDGET, "--watch", "off"), cold);
            cached[round] =
                BULK_BYTES / time_daemon(&set, ARGS(BULK_BUDGET, "--watch", "on"), cold);
        }
        for (int watch = 0; watch < 2; watch++)
            report_figure(&(figure_t){
                scratch_keep(text_format("loading %s WAVs, %s, %s", size, cold ? "cold" : "warm",
                                         watch ? "from the cache" : "in place")),
                "MB/s", quantile(watch ? cached : in_place, rounds, 0.5), "open and pread",
                quantile(direct, rounds, 0.5), .at_least = 0.9});
    }
    free(memory);
    process_run(ARGS("rm", "-r", scratch_path("assets"), scratch_path("cache")));
}

/* What an engine does with its own pack: one descriptor, a table, and a pread for each sound. */
static double time_pack(const file_set_t *set, char *memory)
{
    memset(memory, 1, BULK_BYTES);
    int fd = open(scratch_path("packed/" PACK_NAME), O_RDONLY);
    int64_t start = clock_now_us();
    for (size_t i = 0; i < set->count; i++) {
        size_t offset = pack_offset(i, WAV_HEADER_BYTES + set->bytes) + WAV_HEADER_BYTES;
        CHECK(pread(fd, memory + i * set->bytes, set->bytes, (off_t)offset) == (ssize_t)set->bytes);
    }
    double elapsed = (double)(clock_now_us() - start);
    CHECK(matches_pattern(memory + BULK_BYTES - set->bytes, set->count - 1, 0, set->bytes));
    close(fd);
    return elapsed;
}

static void bench_index(void)
{
    file_set_t set = write_files("64K", BULK_BYTES / (64 << 10), 64 << 10);
    const char *index = write_pack("packed", set.names, set.paths, set.count);
    char *memory = malloc(BULK_BYTES);
    double loose[ROUNDS], packed[ROUNDS], ours[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        loose[round] = BULK_BYTES / time_direct(&set, memory);
        packed[round] = BULK_BYTES / time_pack(&set, memory);
        ours[round] =
            BULK_BYTES /
            time_daemon(&set, ARGS(BULK_BUDGET, "--watch", "off", "--assets", index), false);
    }
    report_figure(&(figure_t){"loading 64K WAVs, warm, from an index", "MB/s",
                              quantile(ours, ROUNDS, 0.5), "open and pread",
                              quantile(loose, ROUNDS, 0.5), .at_least = 0.9});
    report_figure(&(figure_t){"the same against the open pack", "MB/s", quantile(ours, ROUNDS, 0.5),
                              "pread", quantile(packed, ROUNDS, 0.5), .at_least = 0.9});
    free(memory);
    process_run(ARGS("rm", "-r", scratch_path("assets"), scratch_path("packed")));
}

static pid_t start_echo(int *fd)
{
    int ends[2];
    CHECK(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));
    pid_t child = fork();
    close(ends[!child ? 0 : 1]);
    if (!child) {
        for (char byte; read(ends[1], &byte, 1) == 1 && write(ends[1], &byte, 1) == 1;)
            continue;
        _exit(0);
    }
    *fd = ends[0];
    return child;
}

/* Misses come a millisecond apart, so that both the daemon and the echo have gone to sleep. The
 * first pass meets files that the daemon has never opened, and the second ones that it has evicted.
 * The third is as the second, with nothing in the page cache: the state in which the daemon leaves
 * its own files. */
static void bench_misses(void)
{
    static char memory[MISS_BYTES];
    file_set_t set = write_files("misses", MISSES, MISS_BYTES);
    int echo;
    pid_t child = start_echo(&echo);
    daemon_t daemon = daemon_start(ARGS("--budget", "4M"));
    CHECK(!daemon_ctl(&daemon, ARGS("cache")).status);
    streamd_client *client = daemon_client(&daemon, NULL);
    static const char *const names[] = {"a miss on a never-seen 64 KiB sound, median",
                                        "a miss on an evicted 64 KiB sound, median",
                                        "a miss on an evicted 64 KiB sound, cold, median"};
    for (int pass = 0; pass < 3; pass++) {
        if (pass == 2)
            make_cold();
        else
            scratch_warm_cache();
        double ours[MISSES], theirs[MISSES];
        size_t count = 0;
        for (size_t i = 0; i < MISSES; i++) {
            streamd_use use = {.asset = client_asset(client, set.names[i], STREAMD_KIND_SOUND)};
            streamd_handle handle;
            clock_sleep_until_us(clock_now_us() + 1000);
            double start = bench_now_ns();
            bool missed = streamd_acquire(client, &use, &handle) == STREAMD_PENDING;
            while (streamd_poll(client, handle) == STREAMD_PENDING)
                sched_yield();
            ours[count] = (bench_now_ns() - start) / 1000;
            CHECK(streamd_poll(client, handle) == STREAMD_OK);
            streamd_release(client, handle);
            streamd_flush(client);

            clock_sleep_until_us(clock_now_us() + 1000);
            start = bench_now_ns();
            CHECK(write(echo, memory, 1) == 1 && read(echo, memory, 1) == 1);
            read_directly(&set, i, memory);
            theirs[count] = (bench_now_ns() - start) / 1000;
            count += missed;
        }
        report_figure(&(figure_t){names[pass], "us", quantile(ours, count, 0.5),
                                  "round trip, open and read", quantile(theirs, count, 0.5),
                                  .at_most = 2});
    }
    streamd_close(client);
    daemon_stop(&daemon);
    close(echo);
    process_wait(child);
}

/* With an argument, only the figures of an index. */
int main(int argc, char **argv)
{
    (void)argv;
    bench_index();
    if (argc > 1)
        return 0;
    bench_bulk("64K", 64 << 10);
    bench_bulk("4M", 4 << 20);
    bench_misses();
    return 0;
}
