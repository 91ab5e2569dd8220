#include "tools/streamctl/tuning/tester.h"

#include "base/memory.h"
#include "schema/digest.h"
#include "schema/names.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <uv.h>

#define MAX_THREADS 16

/* One trace under one list of changes. */
typedef struct attempt {
    uint64_t key;
    const trial_t *trial;
    uint64_t budget;
    rule_list_t rules;
    uint64_t limit;
    result_t result;
    const trace_name_t **late_assets; /* one for each late use */
    size_t late_capacity;
    tester_t *shown_by; /* set if it runs on the thread that shows progress */
    size_t place;       /* among the attempts that run together */
    bool failed;
    failure_t failure;
} attempt_t;

typedef struct attempts {
    tester_t *tester;
    attempt_t **items;
    size_t count, capacity;
    atomic_size_t next;
} attempts_t;

void tester_open(tester_t *tester, const simulation_t *simulation, double rounds)
{
    *tester = (tester_t){simulation, .progress.label = "Simulating", .rounds = rounds};
    rule_list_append(&tester->rules, simulation->machine.rules, simulation->machine.rule_count);
}

static void free_attempt(void *object)
{
    attempt_t *attempt = object;
    if (attempt)
        free(attempt->late_assets);
    free(attempt);
}

void tester_close(tester_t *tester)
{
    for (size_t i = 0; i < tester->count; i++)
        trial_close(&tester->traces[i].trial);
    free(tester->traces);
    id_map_clear(&tester->results, free_attempt);
    rule_list_clear(&tester->rules);
    rule_list_clear(&tester->later_rules);
}

size_t tester_count(const tester_t *tester, trace_set_t set)
{
    size_t count = 0;
    for (size_t i = 0; i < tester->count; i++)
        count += (tester->traces[i].sets & set) != 0;
    return count;
}

size_t tester_count_learned(const tester_t *tester)
{
    size_t count = 0;
    for (size_t i = 0; i < tester->count; i++)
        count += tester->traces[i].trial.learned.count > 0;
    return count;
}

bool tester_add(tester_t *tester, const char *path, failure_t *failure)
{
    const sources_t *statistics = &tester->simulation->machine.statistics;
    struct tested_trace added = {0};
    if (!trial_open(&added.trial, path, statistics, failure) ||
        !trial_leave_out(&added.trial, statistics, failure)) {
        trial_close(&added.trial);
        return false;
    }
    bool checks = tester_count(tester, SET_CHECKING) < tester_count(tester, SET_CHOOSING);
    added.sets = checks ? SET_CHECKING : SET_CHOOSING;
    for (size_t i = 0; i < tester->count; i++)
        if (run_marks_agree(&tester->traces[i].trial.marks, &added.trial.marks))
            added.sets = tester->traces[i].sets;
    RESERVE(tester->traces, tester->capacity, tester->count + 1);
    tester->traces[tester->count++] = added;
    return true;
}

streamd_store tester_ruled_store(const tester_t *tester, const char *name)
{
    rule_set_t set = {0};
    rule_set_replace(&set, tester->rules.rules, tester->rules.count);
    streamd_store store = rule_set_apply(&set, name).store;
    rule_set_clear(&set);
    return store;
}

uint64_t tester_ample_budget(const tester_t *tester)
{
    uint64_t most = 0;
    for (size_t i = 0; i < tester->count; i++) {
        uint64_t ample =
            trial_ample_budget(&tester->traces[i].trial, tester->simulation->machine.library);
        most = MAX(most, ample);
    }
    return most;
}

static uint64_t key_of(const tester_t *tester, const changes_t *changes, size_t trace)
{
    uint64_t key = digest_add(digest_add(0, trace),
                              changes_budget(changes, tester->simulation->machine.budget));
    for (const change_t *each = changes->items; each < changes->items + changes->count; each++)
        if (!each->budget)
            key =
                digest_add(digest_add(key, name_id(each->rule.glob)),
                           each->rule.latency | each->rule.residency << 8 | each->rule.store << 16);
    return key;
}

static void note_late(void *user, const trace_event_t *use)
{
    attempt_t *attempt = user;
    RESERVE(attempt->late_assets, attempt->late_capacity, attempt->result.late + 1);
    attempt->late_assets[attempt->result.late++] = use->asset;
}

/* How long a search goes on is not known, so the share that is shown only approaches the whole. */
static void show_progress(void *user, double share)
{
    const attempt_t *attempt = user;
    tester_t *tester = attempt->shown_by;
    double done = tester->simulations + (double)attempt->place + share;
    double expected = tester->rounds * (double)tester->count;
    progress_show(&tester->progress, done, fmax(expected, done + expected / 8));
}

static void run_attempt(const tester_t *tester, attempt_t *attempt)
{
    simulation_t simulation = trial_simulation(attempt->trial, tester->simulation);
    simulation.machine.budget = attempt->budget;
    simulation.machine.rules = attempt->rules.rules;
    simulation.machine.rule_count = attempt->rules.count;
    simulation.stop_at_late = attempt->limit == NO_LIMIT ? 0 : attempt->limit + 1;
    simulation.note_late = note_late;
    simulation.on_progress = attempt->shown_by ? show_progress : NULL;
    simulation.user = attempt;
    score_t score = {0};
    attempt->failed =
        !simulation_run(&simulation, attempt->trial->trace, &score, &attempt->failure);
    attempt->result =
        (result_t){attempt->trial->trace->use_count,    score.late,       score.daemon_late,
                   score.late_by_reason[SCORE_MISSING], score.bytes_read, score.peak_bytes};
    free(score.missing);
    rule_list_clear(&attempt->rules);
}

static void work(attempts_t *attempts, bool shows_progress)
{
    for (size_t next; (next = attempts->next++) < attempts->count;) {
        attempt_t *attempt = attempts->items[next];
        attempt->place = next;
        attempt->shown_by = shows_progress ? attempts->tester : NULL;
        run_attempt(attempts->tester, attempt);
    }
}

static void *help(void *attempts)
{
    work(attempts, false);
    return NULL;
}

static void run_all(tester_t *tester, attempts_t *attempts)
{
    size_t wanted = MIN(MIN(uv_available_parallelism(), MAX_THREADS), attempts->count);
    pthread_t threads[MAX_THREADS];
    size_t started = 0;
    while (started + 1 < wanted && !pthread_create(&threads[started], NULL, help, attempts))
        started++;
    work(attempts, true);
    while (started)
        pthread_join(threads[--started], NULL);
    tester->simulations += (double)attempts->count;
    for (size_t i = 0; i < attempts->count && !tester->failed; i++)
        if ((tester->failed = attempts->items[i]->failed))
            tester->failure = attempts->items[i]->failure;
}

static void queue_attempt(attempts_t *attempts, const changes_t *changes, size_t trace,
                          uint64_t limit)
{
    tester_t *tester = attempts->tester;
    uint64_t key = key_of(tester, changes, trace);
    attempt_t *attempt = id_map_find(&tester->results, key);
    if (attempt && (attempt->result.late <= attempt->limit || attempt->limit >= limit))
        return;
    free_attempt(id_map_remove(&tester->results, key));
    attempt = NEW(attempt_t);
    *attempt =
        (attempt_t){key, &tester->traces[trace].trial,
                    changes_budget(changes, tester->simulation->machine.budget), .limit = limit};
    rule_list_append(&attempt->rules, tester->rules.rules, tester->rules.count);
    for (size_t i = 0; i < changes->count; i++)
        change_append_rules(&changes->items[i], &tester->rules, &attempt->rules);
    rule_list_append(&attempt->rules, tester->later_rules.rules, tester->later_rules.count);
    id_map_add(&tester->results, attempt);
    RESERVE(attempts->items, attempts->capacity, attempts->count + 1);
    attempts->items[attempts->count++] = attempt;
}

void tester_prepare(tester_t *tester, const changes_t *lists, size_t count, trace_set_t set,
                    uint64_t limit)
{
    attempts_t attempts = {.tester = tester};
    for (size_t list = 0; list < count && !tester->failed; list++)
        for (size_t i = 0; i < tester->count; i++)
            if (tester->traces[i].sets & set)
                queue_attempt(&attempts, &lists[list], i, limit);
    run_all(tester, &attempts);
    free(attempts.items);
}

/* NULL if the trace is not in the set, or after a failure. */
static const attempt_t *attempt_in(const tester_t *tester, const changes_t *changes, size_t trace,
                                   trace_set_t set)
{
    return (tester->traces[trace].sets & set) && !tester->failed
               ? id_map_find(&tester->results, key_of(tester, changes, trace))
               : NULL;
}

result_t tester_score(tester_t *tester, const changes_t *changes, trace_set_t set, uint64_t limit)
{
    tester_prepare(tester, changes, 1, set, limit);
    result_t sum = {0};
    for (size_t i = 0; i < tester->count; i++) {
        const attempt_t *attempt = attempt_in(tester, changes, i, set);
        if (!attempt)
            continue;
        sum.uses += attempt->result.uses;
        sum.late += attempt->result.late;
        sum.daemon_late += attempt->result.daemon_late;
        sum.missing += attempt->result.missing;
        sum.bytes_read += attempt->result.bytes_read;
        sum.peak_bytes = MAX(sum.peak_bytes, attempt->result.peak_bytes);
    }
    return sum;
}

void tester_pick_worst(tester_t *tester, const changes_t *changes, size_t at_most)
{
    tester_prepare(tester, changes, 1, SET_CHOOSING, NO_LIMIT);
    for (size_t i = 0; i < tester->count; i++)
        tester->traces[i].sets &= SET_ALL;
    for (; at_most; at_most--) {
        size_t worst = 0;
        uint64_t most = 0;
        for (size_t i = 0; i < tester->count; i++) {
            const attempt_t *attempt = attempt_in(tester, changes, i, SET_CHOOSING);
            if (attempt && !(tester->traces[i].sets & SET_WORST) && attempt->result.late > most) {
                worst = i;
                most = attempt->result.late;
            }
        }
        if (most)
            tester->traces[worst].sets |= SET_WORST;
    }
}

void tester_late_assets(tester_t *tester, const changes_t *changes, trace_set_t set,
                        id_map_t *assets)
{
    tester_prepare(tester, changes, 1, set, NO_LIMIT);
    for (size_t i = 0; i < tester->count; i++) {
        const attempt_t *attempt = attempt_in(tester, changes, i, set);
        for (size_t use = 0; attempt && use < attempt->result.late; use++) {
            const trace_name_t *name = attempt->late_assets[use];
            late_asset_t *asset = id_map_find(assets, name->id);
            if (!asset) {
                asset = NEW(late_asset_t);
                *asset = (late_asset_t){name->id, .name = name};
                id_map_add(assets, asset);
            }
            asset->late++;
        }
    }
}
