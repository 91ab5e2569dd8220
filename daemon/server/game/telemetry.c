#include "daemon/server/game/telemetry.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdlib.h>

#define USES_PER_LOOK_AT_THE_CLOCK 32

/* An entry or a leave that the frame is the first to report. */
typedef struct crossing {
    const wire_visit_t *visit;
    uint32_t epoch;
    bool enters;
} crossing_t;

/* A visit as the frames report it. */
typedef struct reported_visit {
    uint32_t serial;
    uint32_t name;
    bool open;
} reported_visit_t;

struct telemetry {
    game_region_t *region;
    usage_t *usage;
    recording_t *recording;
    reported_visit_t visits[REGION_VISITS];
    uint32_t visit_end; /* no visit from here on was ever reported */

    /* How far the frame has been counted. */
    int64_t frame_us;
    const wire_use_t *use;
    const wire_use_t *end;
    crossing_t *crossings;
    size_t crossed, crossing_count, crossing_capacity;
};

telemetry_t *telemetry_create(game_region_t *region, usage_t *usage)
{
    telemetry_t *telemetry = NEW(telemetry_t);
    if (telemetry)
        *telemetry = (telemetry_t){region, .usage = usage};
    return telemetry;
}

void telemetry_record_to(telemetry_t *telemetry, recording_t *recording)
{
    telemetry->recording = recording;
}

static void leave(telemetry_t *telemetry, reported_visit_t *visit, int64_t time_us)
{
    if (!visit->open)
        return;
    tally_leave(telemetry->usage->tally, telemetry->region->names[visit->name].id, time_us);
    recording_note_crossing(telemetry->recording, telemetry->region->names[visit->name].text, false,
                            time_us);
    visit->open = false;
}

void telemetry_destroy(telemetry_t *telemetry)
{
    if (!telemetry)
        return;
    for (uint32_t i = 0; i < telemetry->visit_end; i++)
        leave(telemetry, &telemetry->visits[i], clock_now_us());
    memory_free(telemetry->crossings);
    memory_free(telemetry);
}

/* The statistics know the contexts of all games together. With several games, a use that names no
 * context is kept to its own game's where that is in just one. */
static uint32_t default_context(const telemetry_t *telemetry)
{
    uint32_t context = 0;
    for (uint32_t i = 0; telemetry->usage->tracked_games > 1 && i < telemetry->visit_end; i++) {
        if (!telemetry->visits[i].open)
            continue;
        if (context && context != telemetry->visits[i].name + 1)
            return 0;
        context = telemetry->visits[i].name + 1;
    }
    return context;
}

static bool name_context(telemetry_t *telemetry, uint32_t context, tally_use_t *use)
{
    const game_name_t *name = context ? game_name(telemetry->region, context - 1, true) : NULL;
    use->context = name ? name->id : 0;
    use->context_name = name ? name->text : NULL;
    return name || !context;
}

static void count_use(telemetry_t *telemetry, const wire_use_t *wire, uint32_t context,
                      int64_t time_us)
{
    tally_use_t use = {.count = wire->count,
                       .latency = game_latency(telemetry->region, wire->latency),
                       .box = wire->has_box ? &wire->box : NULL,
                       .time_us = time_us};
    const game_name_t *name = name_context(telemetry, wire->context ? wire->context : context, &use)
                                  ? game_name(telemetry->region, wire->name, false)
                                  : NULL;
    if (!name && !telemetry->region->damaged)
        telemetry->usage->dropped_uses += wire->count;
    if (!name || !name->asset)
        return;
    use.asset = name->id;
    use.asset_name = name->text;
    use.kind = name->kind;
    tally_use(telemetry->usage->tally, &use);
    recording_note_use(telemetry->recording, wire, &use);
    core_note_use(telemetry->region->core, name->asset, use.latency, use.count);
}

void telemetry_late(telemetry_t *telemetry, uint32_t name, uint32_t context, uint32_t latency,
                    late_cause_t cause)
{
    const game_name_t *asset = &telemetry->region->names[name];
    tally_use_t use = {.asset = asset->id,
                       .asset_name = asset->text,
                       .kind = asset->kind,
                       .latency = game_latency(telemetry->region, latency),
                       .time_us = clock_now_us()};
    journal_note_late(telemetry->usage->journal,
                      &(journal_late_t){asset->text, use.latency, cause});
    /* The hold's context was resolved when it was opened. */
    if (!telemetry->region->damaged &&
        name_context(telemetry, context ? context : default_context(telemetry), &use))
        tally_late(telemetry->usage->tally, &use, cause);
}

static int compare_epochs(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int compare_crossings(const void *a, const void *b)
{
    const crossing_t *left = a, *right = b;
    int order = compare_epochs(left->epoch, right->epoch);
    return order ? order : right->enters - left->enters;
}

static int compare_uses(const void *a, const void *b)
{
    return compare_epochs(((const wire_use_t *)a)->epoch, ((const wire_use_t *)b)->epoch);
}

static size_t find_crossings(telemetry_t *telemetry, const frame_t *frame, crossing_t *crossings,
                             int64_t time_us)
{
    bool listed[REGION_VISITS] = {0};
    size_t count = 0;
    for (uint32_t i = 0; i < frame->header->visit_count; i++) {
        const wire_visit_t *visit = &frame->visits[i];
        uint32_t place = visit->serial % REGION_VISITS;
        bool known =
            telemetry->visits[place].open && telemetry->visits[place].serial == visit->serial;
        listed[place] |= known;
        if (!known)
            crossings[count++] = (crossing_t){visit, visit->entered_epoch, true};
        if (visit->left_us)
            crossings[count++] = (crossing_t){visit, visit->left_epoch, false};
    }
    /* Its leave was in a frame that the client had to drop. */
    for (uint32_t i = 0; i < telemetry->visit_end; i++)
        if (!listed[i])
            leave(telemetry, &telemetry->visits[i], time_us);
    qsort(crossings, count, sizeof *crossings, compare_crossings);
    return count;
}

static void cross(telemetry_t *telemetry, const crossing_t *crossing, int64_t time_us)
{
    uint32_t place = crossing->visit->serial % REGION_VISITS;
    leave(telemetry, &telemetry->visits[place], time_us);
    const game_name_t *name =
        crossing->enters ? game_name(telemetry->region, crossing->visit->name, true) : NULL;
    if (!name)
        return;
    tally_enter(telemetry->usage->tally, name->id, name->text, time_us);
    recording_note_crossing(telemetry->recording, name->text, true, time_us);
    telemetry->visits[place] =
        (reported_visit_t){crossing->visit->serial, crossing->visit->name, true};
    telemetry->visit_end = place < telemetry->visit_end ? telemetry->visit_end : place + 1;
}

void telemetry_begin(telemetry_t *telemetry, const frame_t *frame)
{
    /* Without this room, the next frame shows the entries that are still open. */
    bool has_room = RESERVE(telemetry->crossings, telemetry->crossing_capacity,
                            2 * frame->header->visit_count + 1);
    telemetry->frame_us = game_time(telemetry->region, frame->header->time_us);
    recording_begin_frame(telemetry->recording, telemetry->frame_us);
    telemetry->crossed = 0;
    telemetry->crossing_count =
        has_room ? find_crossings(telemetry, frame, telemetry->crossings, telemetry->frame_us) : 0;
    telemetry->use = frame->uses;
    telemetry->end = frame->uses + frame->header->use_count;
    if (telemetry->crossing_count)
        qsort(frame->uses, frame->header->use_count, sizeof *frame->uses, compare_uses);
    telemetry->usage->dropped_uses += frame->header->dropped_uses & UINT32_MAX;
}

/* In a large game each use is a chain of cache misses, so those of the next few are started early.
 */
static void look_ahead(const game_region_t *region, const wire_use_t *use, const wire_use_t *end)
{
    if (end - use <= 8 || use[8].name >= region->name_count || use[4].name >= region->name_count)
        return;
    __builtin_prefetch(&region->names[use[8].name]);
    if (region->names[use[4].name].asset)
        core_prefetch_asset(region->names[use[4].name].asset);
}

bool telemetry_continue(telemetry_t *telemetry, int64_t until_us)
{
    for (unsigned counted = 0;; telemetry->crossed++) {
        const crossing_t *next = telemetry->crossed < telemetry->crossing_count
                                     ? &telemetry->crossings[telemetry->crossed]
                                     : NULL;
        int64_t time_us = next ? game_time(telemetry->region, next->enters ? next->visit->entered_us
                                                                           : next->visit->left_us)
                               : telemetry->frame_us;
        uint32_t context = default_context(telemetry);
        while (telemetry->use < telemetry->end && (!next || telemetry->use->epoch < next->epoch)) {
            look_ahead(telemetry->region, telemetry->use, telemetry->end);
            count_use(telemetry, telemetry->use++, context, time_us);
            if (++counted % USES_PER_LOOK_AT_THE_CLOCK == 0 && clock_now_us() > until_us)
                return false;
        }
        if (!next)
            return true;
        cross(telemetry, next, time_us);
    }
}
