#include "daemon/stats/tally.h"

#include "base/clock.h"
#include "base/id_map.h"
#include "base/memory.h"
#include "daemon/stats/succession.h"
#include "schema/digest.h"
#include "schema/names.h"

#include <stdlib.h>
#include <sys/param.h>
#include <uv.h>

/* A context that is used without being active counts as played between uses this close together. */
#define STRAY_GAP_US 60000000

typedef struct context {
    uint64_t id;
    char *name;
    uint32_t generation; /* of the batch in which its stay is row `stay` */
    uint32_t stay;
    uint64_t depth;
    uint64_t visit;
    bool stray; /* its visit began with a use, not an entry */
    double played_s;
    double played_before_visit_s;
    int64_t last_played_us;
    id_map_t used; /* the assets that this visit has used, each with the number 1 */
} context_t;

struct tally {
    void (*wake)(void *user);
    void *user;
    bool busy;
    uint64_t dropped;

    uint64_t run;
    outside_memory_t outside_peak;
    uint32_t generation;
    batch_t batch;
    id_map_t contexts;
    size_t used_count;    /* in all of them */
    stay_row_t lost_stay; /* takes the counts of a stay that there was no memory for */
    succession_t succession;

    int64_t now_us;
    int64_t played_until_us; /* time up to here has gone to some context */
    size_t active_count;
    context_t **active; /* in order of entry */
    open_visit_t *visits;
    size_t active_capacity, visit_capacity;
};

static double seconds(int64_t microseconds)
{
    return (double)microseconds * 1e-6;
}

static uint64_t new_run_id(void)
{
    uint64_t random = 0;
    uv_random(NULL, NULL, &random, sizeof random, 0, NULL);
    uint64_t when = digest_add((uint64_t)batch_clock_ms(), (uint64_t)clock_now_us());
    return digest_add(when, random) | 1;
}

static void become_busy(tally_t *tally)
{
    bool was_idle = !tally->busy;
    tally->busy = true;
    if (was_idle && tally->wake)
        tally->wake(tally->user);
}

static bool add_stay(tally_t *tally, context_t *context)
{
    if (context->generation == tally->generation)
        return true;
    if (!batch_add_stay(&tally->batch, context->id, context->name))
        return false;
    context->generation = tally->generation;
    context->stay = (uint32_t)tally->batch.stay_count - 1;
    become_busy(tally);
    return true;
}

static stay_row_t *stay_of(tally_t *tally, context_t *context)
{
    return add_stay(tally, context) ? &tally->batch.stays[context->stay] : &tally->lost_stay;
}

/* Notes that the last of `*count` rows is the key's, or else takes that row back. */
static bool number_last_row(id_map_t *numbers, uint64_t key, size_t *count)
{
    bool numbered = numbers->count < TALLY_MAX_PAIRS && id_map_set_number(numbers, key, *count);
    *count -= !numbered;
    return numbered;
}

static asset_row_t *asset_of(tally_t *tally, uint64_t id, const char *name)
{
    batch_t *batch = &tally->batch;
    size_t number = id_map_number(&batch->asset_numbers, id);
    if (number)
        return &batch->assets[number - 1];
    asset_row_t *asset = batch_add_asset(batch, id, name);
    if (asset && !number_last_row(&batch->asset_numbers, id, &batch->asset_count)) {
        memory_free(asset->name);
        return NULL;
    }
    become_busy(tally);
    return asset;
}

/* NULL past the limits. Otherwise the batch also has its stay and its asset. */
static usage_row_t *usage_of(tally_t *tally, context_t *context, const tally_use_t *use)
{
    batch_t *batch = &tally->batch;
    uint64_t key = use->asset + context->id * 0x9fb21c651e98df25U;
    size_t number = id_map_number(&batch->pair_numbers, key);
    if (number)
        return number <= batch->usage_count ? &batch->usages[number - 1] : NULL;
    asset_row_t *asset = asset_of(tally, use->asset, use->asset_name);
    if (!asset || !add_stay(tally, context))
        return NULL;
    if (!asset->kind)
        asset->kind = use->kind;
    usage_row_t *usage = batch_add_usage(batch, context->id, use->asset);
    return usage && number_last_row(&batch->pair_numbers, key, &batch->usage_count) ? usage : NULL;
}

static void count_link(void *user, uint64_t from, uint64_t next)
{
    tally_t *tally = user;
    batch_t *batch = &tally->batch;
    uint64_t key = digest_add(digest_add(0, from), next);
    size_t number = id_map_number(&batch->pair_numbers, key);
    if (!number && add_stay(tally, id_map_find(&tally->contexts, from)) &&
        batch_add_transition(batch, from, next) &&
        number_last_row(&batch->pair_numbers, key, &batch->transition_count))
        number = batch->transition_count;
    if (!number || number > batch->transition_count)
        return;
    batch->transitions[number - 1].visits++;
    batch->transitions[number - 1].aged_visits++;
}

static void free_context(void *object)
{
    context_t *context = object;
    id_map_clear(&context->used, NULL);
    memory_free(context->name);
    memory_free(context);
}

static context_t *find_context(tally_t *tally, uint64_t id, const char *name)
{
    context_t *context = id_map_find(&tally->contexts, id);
    if (context || tally->contexts.count == TALLY_MAX_CONTEXTS ||
        !(context = id_map_add_new(&tally->contexts, id, sizeof *context)))
        return context;
    if ((context->name = text_copy(name)))
        return context;
    free_context(id_map_remove(&tally->contexts, id));
    return NULL;
}

static void forget_used(tally_t *tally, context_t *context)
{
    tally->used_count -= context->used.count;
    id_map_clear(&context->used, NULL);
}

static void add_play(tally_t *tally, context_t *context, double played_s, double own_s)
{
    stay_row_t *stay = stay_of(tally, context);
    stay->played_s += played_s;
    stay->aged_s += played_s;
    stay->own_s += own_s;
    context->played_s += played_s;
    context->last_played_us = tally->now_us;
}

static void begin_visit(tally_t *tally, context_t *context, bool stray)
{
    stay_row_t *stay = stay_of(tally, context);
    stay->visits++;
    stay->aged_visits++;
    context->visit++;
    forget_used(tally, context);
    context->stray = stray;
    context->played_before_visit_s = context->played_s;
    context->last_played_us = tally->now_us;
}

static void advance(tally_t *tally, int64_t time_us)
{
    tally->now_us = MAX(tally->now_us, time_us);
    if (!tally->active_count)
        return;
    double elapsed_s = seconds(tally->now_us - tally->played_until_us);
    for (size_t i = 0; i < tally->active_count; i++)
        add_play(tally, tally->active[i], elapsed_s, elapsed_s / (double)tally->active_count);
    tally->played_until_us = tally->now_us;
}

tally_t *tally_create(void (*wake)(void *user), void *user)
{
    tally_t *tally = NEW(tally_t);
    if (!tally)
        return NULL;
    tally->wake = wake;
    tally->user = user;
    tally->run = new_run_id();
    tally->generation = 1;
    tally->succession = (succession_t){.follows = count_link, .user = tally};
    return tally;
}

void tally_destroy(tally_t *tally)
{
    batch_clear(&tally->batch);
    id_map_clear(&tally->contexts, free_context);
    memory_free(tally->active);
    memory_free(tally->visits);
    memory_free(tally);
}

void tally_enter(tally_t *tally, uint64_t context, const char *name, int64_t time_us)
{
    context_t *entered = find_context(tally, context, name);
    size_t room = tally->active_count + 1;
    if (!entered ||
        (!entered->depth &&
         (room > TALLY_MAX_ACTIVE || !RESERVE(tally->active, tally->active_capacity, room) ||
          !RESERVE(tally->visits, tally->visit_capacity, room))) ||
        entered->depth++)
        return;
    advance(tally, time_us);
    tally->played_until_us = tally->now_us;
    tally->active[tally->active_count] = entered;
    tally->visits[tally->active_count++] = (open_visit_t){context, tally->now_us};
    begin_visit(tally, entered, false);
    succession_enter(&tally->succession, context, tally->now_us);
}

void tally_leave(tally_t *tally, uint64_t context, int64_t time_us)
{
    context_t *left = id_map_find(&tally->contexts, context);
    if (!left || !left->depth || --left->depth)
        return;
    advance(tally, time_us);
    size_t index = 0;
    while (tally->active[index] != left)
        index++;
    open_visit_t visit = tally->visits[index];
    for (tally->active_count--; index < tally->active_count; index++) {
        tally->active[index] = tally->active[index + 1];
        tally->visits[index] = tally->visits[index + 1];
    }
    succession_leave(&tally->succession, visit, tally->visits, tally->active_count, tally->now_us);
}

static void play_stray(tally_t *tally, context_t *context)
{
    int64_t gap_us = tally->now_us - context->last_played_us;
    if (!context->visit || gap_us > STRAY_GAP_US) {
        begin_visit(tally, context, true);
        return;
    }
    int64_t own_us = 0;
    if (!tally->active_count) {
        own_us = MIN(gap_us, tally->now_us - tally->played_until_us);
        tally->played_until_us = tally->now_us;
    }
    add_play(tally, context, seconds(gap_us), seconds(own_us));
}

/* False if the visit has used the asset before, or there is no room to remember it. */
static bool note_first_use(tally_t *tally, context_t *context, uint64_t asset)
{
    bool first = !id_map_number(&context->used, asset) && tally->used_count < TALLY_MAX_PAIRS &&
                 id_map_set_number(&context->used, asset, 1);
    tally->used_count += first;
    return first;
}

static void count_use(tally_t *tally, context_t *context, const tally_use_t *use, double share)
{
    uint32_t count = MAX(use->count, 1);
    usage_row_t *usage = context ? usage_of(tally, context, use) : NULL;
    if (!usage) {
        tally->dropped += count;
        return;
    }
    double played_s = context->played_s;
    if (context->depth)
        played_s += seconds(tally->now_us - tally->played_until_us);
    usage->uses += count;
    usage->aged_uses += count;
    usage->own_uses += count * share;
    usage->last_use_s = played_s;
    bool used_before = usage->last_visit == context->visit;
    usage->last_visit = context->visit;
    usage_widen(usage, use->latency, use->box);
    /* A use that trails a finished visit is not that visit's first. */
    if (!used_before && (context->depth || context->stray) &&
        note_first_use(tally, context, use->asset)) {
        usage->visits++;
        usage->aged_visits++;
        usage->first_use_s += played_s - context->played_before_visit_s;
    }
}

static context_t *single_context(tally_t *tally, const tally_use_t *use)
{
    if (use->context)
        return find_context(tally, use->context, use->context_name);
    if (tally->active_count)
        return tally->active[tally->active_count - 1];
    return find_context(tally, name_id(NO_CONTEXT_NAME), NO_CONTEXT_NAME);
}

void tally_use(tally_t *tally, const tally_use_t *use)
{
    tally->now_us = MAX(tally->now_us, use->time_us);
    if (!use->context && tally->active_count > 1) {
        for (size_t i = 0; i < tally->active_count; i++)
            count_use(tally, tally->active[i], use, 1 / (double)tally->active_count);
        return;
    }
    context_t *context = single_context(tally, use);
    if (context && !context->depth)
        play_stray(tally, context);
    count_use(tally, context, use, 1);
}

void tally_late(tally_t *tally, const tally_use_t *use, late_cause_t cause)
{
    context_t *context = single_context(tally, use);
    usage_row_t *usage = context ? usage_of(tally, context, use) : NULL;
    if (!usage)
        return;
    usage->late[cause] += MAX(use->count, 1);
    usage_widen(usage, use->latency, NULL);
}

void tally_loaded(tally_t *tally, uint64_t asset, const char *name, const asset_format_t *format)
{
    asset_row_t *row = asset_of(tally, asset, name);
    if (!row)
        return;
    row->kind = format->kind;
    row->paged = format->variant == VARIANT_PAGED;
    row->bytes = format->bytes;
    row->byte_rate = format->sample_rate * format->channels * (uint32_t)sizeof(int16_t);
    row->loaded_ms = batch_clock_ms();
}

void tally_outside(tally_t *tally, const outside_memory_t *now)
{
    if (outside_total(now) > outside_total(&tally->outside_peak))
        tally->outside_peak = *now;
}

uint64_t tally_run(const tally_t *tally)
{
    return tally->run;
}

bool tally_busy(const tally_t *tally)
{
    return tally->busy;
}

uint64_t tally_dropped(const tally_t *tally)
{
    return tally->dropped;
}

batch_t tally_take(tally_t *tally, int64_t time_us)
{
    advance(tally, time_us);
    succession_advance(&tally->succession, tally->now_us);
    batch_t batch = tally->batch;
    batch.run = tally->run;
    batch.outside = tally->outside_peak;
    tally->batch = (batch_t){0};
    tally->generation++;
    tally->busy = tally->active_count > 0;
    for (size_t i = 0; i < batch.stay_count; i++) {
        context_t *context = id_map_find(&tally->contexts, batch.stays[i].context);
        if (!context->depth && !context->stray)
            forget_used(tally, context);
    }
    return batch;
}

batch_t tally_end_run(tally_t *tally, int64_t time_us)
{
    batch_t batch = tally_take(tally, time_us);
    for (size_t i = 0; i < tally->active_count; i++)
        id_map_remove(&tally->contexts, tally->active[i]->id);
    batch.spent_contexts = tally->contexts;
    batch.free_context = free_context;
    tally->contexts = (id_map_t){0};
    tally->succession.departure_count = 0;
    tally->run = new_run_id();
    tally->outside_peak = (outside_memory_t){0};
    size_t active_count = tally->active_count;
    tally->active_count = 0;
    for (size_t i = 0; i < active_count; i++) {
        context_t *context = tally->active[i];
        forget_used(tally, context);
        *context = (context_t){.id = context->id, .name = context->name, .depth = context->depth};
        if (!id_map_add(&tally->contexts, context)) {
            free_context(context);
            continue;
        }
        tally->active[tally->active_count] = context;
        tally->visits[tally->active_count++] = (open_visit_t){context->id, tally->now_us};
        begin_visit(tally, context, false);
    }
    tally->used_count = 0;
    return batch;
}
