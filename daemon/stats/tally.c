#include "daemon/stats/tally.h"

#include "base/clock.h"
#include "base/id_map.h"
#include "base/memory.h"
#include "daemon/stats/succession.h"
#include "schema/digest.h"
#include "schema/names.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/random.h>

/* A context that is used without being active counts as played between uses this close together. */
#define STRAY_GAP_US 60000000
#define SLOTS_FREED_AT_ONCE 2048

/* Where a row is in the batch being filled, if `generation` is that batch's. */
typedef struct place {
    uint32_t generation;
    uint32_t index;
} place_t;

/* Finds the row of an asset, a usage or a transition. */
typedef struct slot {
    uint64_t key;
    place_t place;
    uint64_t visit; /* the last one with a use */
    struct slot *next_of_context;
} slot_t;

typedef struct context {
    uint64_t id;
    char *name;
    place_t place;
    uint64_t depth;
    uint64_t visit;
    bool stray; /* its visit began with a use, not an entry */
    double played_s;
    double played_before_visit_s;
    int64_t last_played_us;
    slot_t *slots;  /* freed by the batches after a visit */
    bool has_ended; /* it is in the tally's list of those */
    struct context *next_ended;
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
    id_map_t pairs;
    id_map_t assets; /* of this batch */
    context_t *ended;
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
    ssize_t got = getrandom(&random, sizeof random, GRND_NONBLOCK);
    uint64_t when = digest_add((uint64_t)batch_clock_ms(), (uint64_t)(clock_now_us() + got));
    return digest_add(when, random) | 1;
}

/* Gives the place the next row of an array, unless it has one in this batch already. */
static bool claim(tally_t *tally, place_t *place, size_t row_count)
{
    if (place->generation == tally->generation)
        return false;
    *place = (place_t){tally->generation, (uint32_t)row_count};
    bool was_idle = !tally->busy;
    tally->busy = true;
    if (was_idle && tally->wake)
        tally->wake(tally->user);
    return true;
}

static stay_row_t *stay_of(tally_t *tally, context_t *context)
{
    if (claim(tally, &context->place, tally->batch.stay_count))
        batch_add_stay(&tally->batch, context->id, context->name);
    return &tally->batch.stays[context->place.index];
}

static slot_t *find_slot(id_map_t *map, uint64_t key, context_t *owner)
{
    slot_t *slot = id_map_find(map, key);
    if (slot || map->count == TALLY_MAX_PAIRS)
        return slot;
    slot = NEW(slot_t);
    slot->key = key;
    id_map_add(map, slot);
    if (owner) {
        slot->next_of_context = owner->slots;
        owner->slots = slot;
    }
    return slot;
}

static asset_row_t *asset_of(tally_t *tally, uint64_t id, const char *name)
{
    slot_t *slot = find_slot(&tally->assets, id, NULL);
    if (!slot)
        return NULL;
    if (claim(tally, &slot->place, tally->batch.asset_count))
        batch_add_asset(&tally->batch, id, name);
    return &tally->batch.assets[slot->place.index];
}

/* NULL past the limits. Otherwise the batch has the usage's row, and its stay and asset. */
static slot_t *usage_slot(tally_t *tally, context_t *context, const tally_use_t *use)
{
    slot_t *slot =
        find_slot(&tally->pairs, use->asset + context->id * 0x9fb21c651e98df25U, context);
    if (!slot || slot->place.generation == tally->generation)
        return slot;
    asset_row_t *asset = NULL;
    if (tally->batch.usage_count < TALLY_MAX_PAIRS)
        asset = asset_of(tally, use->asset, use->asset_name);
    if (!asset)
        return NULL;
    if (!asset->kind)
        asset->kind = use->kind;
    stay_of(tally, context);
    claim(tally, &slot->place, tally->batch.usage_count);
    batch_add_usage(&tally->batch, context->id, use->asset);
    return slot;
}

static void count_link(void *user, uint64_t from, uint64_t next)
{
    tally_t *tally = user;
    context_t *context = id_map_find(&tally->contexts, from);
    slot_t *slot = find_slot(&tally->pairs, digest_add(digest_add(0, from), next), context);
    if (!slot)
        return;
    stay_of(tally, context);
    if (claim(tally, &slot->place, tally->batch.transition_count))
        batch_add_transition(&tally->batch, from, next);
    transition_row_t *transition = &tally->batch.transitions[slot->place.index];
    transition->visits++;
    transition->aged_visits++;
}

static context_t *find_context(tally_t *tally, uint64_t id, const char *name)
{
    context_t *context = id_map_find(&tally->contexts, id);
    if (context || tally->contexts.count == TALLY_MAX_CONTEXTS)
        return context;
    context = NEW(context_t);
    context->id = id;
    context->name = text_copy(name);
    id_map_add(&tally->contexts, context);
    return context;
}

static void free_context(void *object)
{
    memory_free(((context_t *)object)->name);
    memory_free(object);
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
    id_map_clear(&tally->pairs, memory_free);
    id_map_clear(&tally->assets, memory_free);
    memory_free(tally->active);
    memory_free(tally->visits);
    memory_free(tally);
}

void tally_enter(tally_t *tally, uint64_t context, const char *name, int64_t time_us)
{
    context_t *entered = find_context(tally, context, name);
    if (!entered || (!entered->depth && tally->active_count == TALLY_MAX_ACTIVE) ||
        entered->depth++)
        return;
    advance(tally, time_us);
    tally->played_until_us = tally->now_us;
    RESERVE(tally->active, tally->active_capacity, tally->active_count + 1);
    RESERVE(tally->visits, tally->visit_capacity, tally->active_count + 1);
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

static void count_use(tally_t *tally, context_t *context, const tally_use_t *use, double share)
{
    uint32_t count = MAX(use->count, 1);
    slot_t *slot = context ? usage_slot(tally, context, use) : NULL;
    if (!slot) {
        tally->dropped += count;
        return;
    }
    double played_s = context->played_s;
    if (context->depth)
        played_s += seconds(tally->now_us - tally->played_until_us);
    usage_row_t *usage = &tally->batch.usages[slot->place.index];
    usage->uses += count;
    usage->aged_uses += count;
    usage->own_uses += count * share;
    usage->last_use_s = played_s;
    usage->last_visit = context->visit;
    usage_widen(usage, use->latency, use->box);
    /* A use that trails a finished visit is not that visit's first. */
    if (slot->visit != context->visit && (context->depth || context->stray)) {
        slot->visit = context->visit;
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
    slot_t *slot = context ? usage_slot(tally, context, use) : NULL;
    if (!slot)
        return;
    usage_row_t *usage = &tally->batch.usages[slot->place.index];
    usage->late[cause] += MAX(use->count, 1);
    usage_widen(usage, use->latency, NULL);
}

void tally_loaded(tally_t *tally, uint64_t asset, const char *name, const asset_format_t *format)
{
    asset_row_t *row = asset_of(tally, asset, name);
    if (!row)
        return;
    row->kind = format->kind;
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

/* Frees some slots of visits that have ended. The share grows with the map, so that it keeps up. */
static void free_ended_slots(tally_t *tally)
{
    size_t allowed = MAX(SLOTS_FREED_AT_ONCE, tally->pairs.count / 64);
    for (context_t *context; allowed && (context = tally->ended);) {
        slot_t *slot = context->depth || context->stray ? NULL : context->slots;
        if (slot) {
            context->slots = slot->next_of_context;
            memory_free(id_map_remove(&tally->pairs, slot->key));
            allowed--;
        } else {
            tally->ended = context->next_ended;
            context->has_ended = false;
        }
    }
}

/* A large map takes long to free, so that is left to whoever clears the batch. */
static id_map_t take_map(id_map_t *map)
{
    id_map_t taken = *map;
    *map = (id_map_t){0};
    return taken;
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
        if (!context->depth && !context->stray && !context->has_ended) {
            context->has_ended = true;
            context->next_ended = tally->ended;
            tally->ended = context;
        }
    }
    free_ended_slots(tally);
    batch.spent_assets = take_map(&tally->assets);
    return batch;
}

batch_t tally_end_run(tally_t *tally, int64_t time_us)
{
    batch_t batch = tally_take(tally, time_us);
    for (size_t i = 0; i < tally->active_count; i++)
        id_map_remove(&tally->contexts, tally->active[i]->id);
    id_map_clear(&tally->contexts, free_context);
    batch.spent_pairs = take_map(&tally->pairs);
    tally->ended = NULL;
    tally->succession.departure_count = 0;
    tally->run = new_run_id();
    tally->outside_peak = (outside_memory_t){0};
    for (size_t i = 0; i < tally->active_count; i++) {
        context_t *context = tally->active[i];
        *context = (context_t){.id = context->id, .name = context->name, .depth = context->depth};
        id_map_add(&tally->contexts, context);
        tally->visits[i].entered_us = tally->now_us;
        begin_visit(tally, context, false);
    }
    return batch;
}
