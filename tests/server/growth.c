#include "tests/server/growth.h"

#include "daemon/stats/runs.h"
#include "daemon/stats/tally.h"
#include "schema/names.h"
#include "tests/bench/large_database.h"
#include "tests/bench/report.h"
#include "tests/server/usage.h"
#include "tests/support/daemon.h"

#include <unistd.h>

#define LINKS_PER_FILE 10000
#define RULES 400
#define NAMES_AT_ONCE 400
#define PATIENCE_US 300000000

typedef struct cost {
    double seconds;
    double cpu_s;
    double mib;
    double turn_ms;
} cost_t;

typedef struct trial {
    daemon_t daemon;
    streamd_client *client;
    int64_t start_us;
} trial_t;

const char *generated_name(unsigned number)
{
    static char name[64];
    snprintf(name, sizeof name, LARGE_ASSET_NAME, number);
    return name;
}

void generate_sounds(unsigned count)
{
    static const char *original;
    static unsigned next;
    for (; next < count; next++) {
        const char *name = scratch_keep(text_format("assets/%s", generated_name(next)));
        if (next % LINKS_PER_FILE)
            CHECK(!link(original, scratch_path("%s", name)));
        else
            original = scratch_write_wav(name, next, 500, 1, 44100);
    }
}

static const char *context_name(unsigned number)
{
    return scratch_keep(text_format(LARGE_CONTEXT_NAME, number));
}

/* One visit to each context, in which it uses sounds of its own. */
static void write_statistics(const char *path, unsigned contexts, unsigned sounds_each)
{
    tally_t *tally = tally_create(NULL, NULL);
    int64_t now_us = 1;
    for (unsigned context = 0; context < contexts; context++) {
        uint64_t id = name_id(context_name(context));
        tally_enter(tally, id, context_name(context), now_us);
        for (unsigned i = 0; i < sounds_each; i++) {
            const char *name = generated_name(context * sounds_each + i);
            streamd_latency level = STREAMD_LATENCY_LOW + i % 3;
            tally_use(tally,
                      &(tally_use_t){.asset = name_id(name),
                                     .asset_name = name,
                                     .count = 1 + i % 7,
                                     .latency = latency_resolve(&LATENCY_CLASSES_DEFAULT, level, 0),
                                     .time_us = now_us += 60000000 / sounds_each});
            tally_loaded(tally, name_id(name), name,
                         &(asset_format_t){.kind = STREAMD_KIND_SOUND,
                                           .sample_rate = 44100,
                                           .channels = 1,
                                           .bytes = 1000});
        }
        tally_leave(tally, id, now_us);
    }
    failure_t failure;
    store_t *store = store_open(
        &(store_options_t){.path = path, .writable = true, .cache_kib = 131072}, NULL, &failure);
    batch_t run = tally_end_run(tally, now_us);
    CHECK(store && runs_add(store, &run, &failure));
    batch_clear(&run);
    store_close(store);
    tally_destroy(tally);
}

/* Each trial has a database of its own. `more` is one further argument, or NULL. */
static trial_t begin(unsigned contexts, unsigned sounds_each, const char *more)
{
    static unsigned trials;
    const char *db = scratch_path("growth-%u.db", trials++);
    if (contexts)
        write_statistics(db, contexts, sounds_each);
    trial_t trial = {.start_us = clock_now_us()};
    trial.daemon = daemon_start(ARGS("--budget", "128M", "--watch", "off", "--db", db, more));
    trial.client =
        daemon_client(&trial.daemon, &(streamd_options){.max_handles = 65536, .max_names = 400000});
    return trial;
}

static void pass_frame(const trial_t *trial)
{
    streamd_flush(trial->client);
    clock_sleep_until_us(clock_now_us() + 1000);
    CHECK(clock_now_us() - trial->start_us < PATIENCE_US);
}

static cost_t end(trial_t *trial)
{
    cost_t cost = {(double)(clock_now_us() - trial->start_us) / 1e6,
                   .mib = (double)process_memory(trial->daemon.process, "RssAnon") / (1 << 20)};
    /* Statistics that are not saved yet are part of the work. */
    streamd_flush(trial->client);
    CHECK(!daemon_ctl(&trial->daemon, ARGS("runs")).status);
    cost.cpu_s = usage_of(trial->daemon.process).cpu_s;
    /* Letting go of it all takes turns too. */
    streamd_close(trial->client);
    WAIT_UNTIL(!daemon_number(&trial->daemon, "clients") &&
               !daemon_number(&trial->daemon, "holds"));
    cost.turn_ms = daemon_number(&trial->daemon, "longest_turn_us") / 1000;
    daemon_stop(&trial->daemon);
    return cost;
}

static void enter_and_load(const trial_t *trial, unsigned count, streamd_context *contexts)
{
    for (unsigned i = 0; i < count; i++)
        CHECK(!streamd_register_context(trial->client, context_name(i), &contexts[i]) &&
              streamd_enter(trial->client, contexts[i]) >= 0);
    for (unsigned i = 0; i < count; i++)
        while (streamd_get_progress(trial->client, contexts[i], &(streamd_progress){0}) !=
               STREAMD_OK)
            pass_frame(trial);
}

static cost_t enter_twice(unsigned assets)
{
    trial_t trial = begin(1, assets, NULL);
    streamd_context context;
    enter_and_load(&trial, 1, &context);
    streamd_leave(trial.client, context);
    pass_frame(&trial);
    enter_and_load(&trial, 1, &context);
    return end(&trial);
}

static cost_t enter_many(unsigned count)
{
    trial_t trial = begin(count, LARGE_ASSETS_EACH, NULL);
    enter_and_load(&trial, count, scratch_keep(NEW_ARRAY(streamd_context, count)));
    return end(&trial);
}

static void acquire_all(const trial_t *trial, unsigned first, unsigned count,
                        streamd_handle *handles, streamd_status expected)
{
    for (unsigned i = 0; i < count; i++) {
        streamd_use use = {
            .asset = client_asset(trial->client, generated_name(first + i), STREAMD_KIND_SOUND)};
        CHECK(streamd_acquire(trial->client, &use, &handles[i]) >= 0);
    }
    for (unsigned i = 0; i < count; i++) {
        streamd_status status;
        while ((status = streamd_poll(trial->client, handles[i])) == STREAMD_PENDING)
            pass_frame(trial);
        CHECK(status == expected);
    }
}

static cost_t hold_many(unsigned count)
{
    trial_t trial = begin(0, 0, "--device=ssd");
    acquire_all(&trial, 0, count, scratch_keep(NEW_ARRAY(streamd_handle, count)), STREAMD_OK);
    return end(&trial);
}

static cost_t ask_for_missing(unsigned count)
{
    trial_t trial = begin(0, 0, NULL);
    for (unsigned first = 0; first < count; first += NAMES_AT_ONCE) {
        streamd_handle handles[NAMES_AT_ONCE];
        acquire_all(&trial, LARGE_ASSETS + first, NAMES_AT_ONCE, handles, STREAMD_ERROR_NOT_FOUND);
        for (unsigned i = 0; i < NAMES_AT_ONCE; i++)
            streamd_release(trial.client, handles[i]);
    }
    return end(&trial);
}

/* Each rule matches one file in 10,000. */
static cost_t match_rules(unsigned files)
{
    const char *path = scratch_path("rules.ini");
    FILE *file = fopen(path, "we");
    fputs("[rules]\n", file);
    for (unsigned i = 0; i < RULES; i++)
        fprintf(file, i % 2 ? "*%04u.wav = low\n" : "*/generated/*%04u.* = low\n", i * 25);
    CHECK(!fclose(file));
    trial_t trial = begin(0, 0, scratch_keep(text_format("--config=%s", path)));
    unsigned matches = files / 10000 * RULES;
    while (daemon_number(&trial.daemon, "resident_assets") < matches)
        for (int i = 0; i < 10; i++)
            pass_frame(&trial);
    return end(&trial);
}

static const struct {
    const char *name;
    const char *what;
    cost_t (*measure)(unsigned size);
    unsigned large;
} rows[] = {{"assets", "assets in one context, entered twice", enter_twice, LARGE_ASSETS},
            {"references", "references at once on ssd", hold_many, 40000},
            {"contexts", "active contexts", enter_many, 250},
            {"rules", "files under 400 rules that begin with *", match_rules, LARGE_ASSETS},
            {"names", "names with no file", ask_for_missing, 304000}};

static void report_row(size_t row, cost_t small, cost_t large)
{
    const char *tenth = scratch_keep(text_format("%u", rows[row].large / 10));
    figure_t figures[] = {
        {"time", "s", large.seconds, tenth, small.seconds, .at_most = 12},
        {"the daemon's CPU", "s", large.cpu_s, tenth, small.cpu_s, .at_most = 12},
        {"the daemon's memory", "MiB", large.mib, tenth, small.mib, .at_most = 12},
        {"the longest turn", "ms of CPU", large.turn_ms, .at_most = 2}};
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        figures[i].name = scratch_keep(
            text_format("%u %s: %s", rows[row].large, rows[row].what, figures[i].name));
        report_figure(&figures[i]);
    }
}

void bench_growth(const char *only)
{
    cost_t small[COUNT_OF(rows)];
    generate_sounds(LARGE_ASSETS / 10);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (!only || !strcmp(only, rows[i].name))
            small[i] = rows[i].measure(rows[i].large / 10);
    generate_sounds(LARGE_ASSETS);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (!only || !strcmp(only, rows[i].name))
            report_row(i, small[i], rows[i].measure(rows[i].large));
}
