/* Kills daemons that are learning, many at a time, each on a database of its own that the next one
 * takes over. Time is counted in the game's frames, so a machine that stalls stretches the second
 * that may be lost. */
#include "tests/faults/raw.h"
#include "tests/support/workload.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <sqlite3.h>

#define KILLS 200
#define AT_ONCE 20
#define FRAME_US 20000
#define FRAMES_A_SECOND 50
#define LONGEST_LIFE 90

typedef struct victim {
    daemon_t daemon;
    streamd_client *client;
    unsigned age;
    unsigned life;
    uint64_t sent[LONGEST_LIFE + 1]; /* uses handed to the socket, by age */
    int64_t saved;                   /* in the database when this life began */
} victim_t;

static void begin_life(victim_t *victim, uint64_t *random)
{
    daemon_t *daemon = &victim->daemon;
    /* Some end as the database is being made or recovered, and some outlast the second. */
    static const unsigned ranges[][2] = {{0, 2}, {2, 15}, {15, 40}, {65, LONGEST_LIFE}};
    const unsigned *range = ranges[random_below(random, 4)];
    victim->life = range[0] + random_below(random, range[1] - range[0]);
    victim->age = 0;
    daemon->process =
        process_start(ARGS((STREAMD), "--config", "/dev/null", "--socket", daemon->socket, "--db",
                           daemon->db, "--cache", scratch_path("cache"), "--assets",
                           scratch_path("assets/"), "--budget", "256K", "--watch", "off"),
                      "/dev/null", daemon->log_path);
}

static void play_frame(victim_t *victim, uint64_t *random)
{
    if (!victim->client) {
        streamd_options options = {.socket = victim->daemon.socket, .open_timeout_ms = 1};
        streamd_context level;
        CHECK(streamd_open(&options, &victim->client) >= 0);
        streamd_register_context(victim->client, "level", &level);
        streamd_enter(victim->client, level);
    }
    streamd_handle handle;
    streamd_use use = {.asset = workload_asset(victim->client, random_below(random, 8))};
    CHECK(streamd_acquire(victim->client, &use, &handle) >= 0);
    streamd_release(victim->client, handle);
    streamd_flush(victim->client);
    streamd_counters counters = {0};
    streamd_get_counters(victim->client, &counters);
    victim->sent[victim->age++] = counters.reported_uses;
}

/* A write is a small part of the daemon's time, so some kills are aimed at one. */
static void provoke_a_write(const victim_t *victim, uint64_t *random)
{
    static const char save[] = "{\"command\": \"save\"}";
    if (!victim->sent[victim->age - 1])
        return;
    int tool = raw_tool(victim->daemon.socket);
    raw_send(tool, WIRE_REQUEST, save, sizeof save - 1);
    usleep(random_below(random, 1000));
    close(tool);
}

static int64_t ask(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *query;
    cr_assert_eq(sqlite3_prepare_v2(db, sql, -1, &query, NULL), SQLITE_OK, "%s",
                 sqlite3_errmsg(db));
    cr_assert_eq(sqlite3_step(query), SQLITE_ROW, "%s", sqlite3_errmsg(db));
    int64_t answer = sqlite3_column_int64(query, 0);
    sqlite3_finalize(query);
    return answer;
}

static int64_t uses_in_sound_database(const char *path)
{
    if (access(path, F_OK))
        return 0;
    sqlite3 *db;
    cr_assert_eq(sqlite3_open_v2(path, &db, SQLITE_OPEN_READWRITE, NULL), SQLITE_OK);
    /* The log is left for the next daemon to recover. */
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    cr_assert(ask(db, "SELECT group_concat(integrity_check) = 'ok' FROM pragma_integrity_check"));
    cr_assert(!ask(db, "SELECT count(*) FROM pragma_foreign_key_check"));
    int64_t uses = ask(db, "PRAGMA user_version") ? ask(db, "SELECT total(uses) FROM usages") : 0;
    sqlite3_close(db);
    return uses;
}

/* Returns whether there was anything old enough that it had to be saved. */
static bool end_life(victim_t *victim, uint64_t *random)
{
    if (victim->age < FRAMES_A_SECOND && random_below(random, 2))
        provoke_a_write(victim, random);
    daemon_kill(&victim->daemon);
    streamd_close(victim->client);
    victim->client = NULL;
    const char *log = daemon_log(&victim->daemon);
    cr_assert(!strstr(log, ".db"), "%s", log);

    int64_t gained = uses_in_sound_database(victim->daemon.db) - victim->saved;
    unsigned last = victim->age - 1;
    int64_t owed = last >= FRAMES_A_SECOND ? (int64_t)victim->sent[last - FRAMES_A_SECOND] : 0;
    cr_assert_geq(gained, owed);
    cr_assert_leq(gained, (int64_t)victim->sent[last]);
    victim->saved += gained;
    return owed > 0;
}

Test(kills, two_hundred_leave_sound_databases_that_lack_at_most_the_last_second)
{
    workload_write_assets();
    uint64_t random = 1;
    static victim_t victims[AT_ONCE];
    for (unsigned i = 0; i < AT_ONCE; i++) {
        victims[i].daemon = (daemon_t){.socket = scratch_path("%u.sock", i),
                                       .db = scratch_path("%u.db", i),
                                       .log_path = scratch_path("%u.log", i)};
        begin_life(&victims[i], &random);
    }
    unsigned started = AT_ONCE, killed = 0, with_debts = 0;
    for (; killed < KILLS; usleep(FRAME_US)) {
        for (victim_t *victim = victims; victim < victims + AT_ONCE; victim++) {
            if (victim->age > victim->life)
                continue;
            play_frame(victim, &random);
            if (victim->age <= victim->life)
                continue;
            with_debts += end_life(victim, &random);
            killed++;
            if (started++ < KILLS)
                begin_life(victim, &random);
        }
    }
    cr_assert_geq(with_debts, KILLS / 20, "too few lived long enough to show anything");
}
