#include "daemon/server/telemetry.h"

#include "daemon/server/recorder.h"

#include <stdlib.h>

#define USES_PER_LOOK_AT_THE_CLOCK 32

/* An entry or a leave that the frame is the first to tell of. */
typedef struct crossing {
    const wire_visit_t *visit;
    uint32_t epoch;
    bool enters;
} crossing_t;

/* How far a frame has been counted. */
typedef struct intake {
    int64_t frame_us;
    const wire_use_t *use;
    const wire_use_t *end;
    size_t crossed;
    size_t crossing_count;
    crossing_t crossings[2 * REGION_VISITS];
} intake_t;

latency_t telemetry_latency(const server_t *server, uint32_t latency)
{
    uint32_t ms = latency >> 2;
    return latency_resolve(&server->settings->latencies, latency & 3,
                           ms < LATENCY_MAX_MS ? ms : LATENCY_MAX_MS);
}

static void leave(game_t *game, told_visit_t *told, int64_t time_us)
{
    if (!told->open)
        return;
    tally_leave(game->server->tally, game->names[told->name].id, time_us);
    recorder_note_crossing(game, game->names[told->name].text, false, time_us);
    told->open = false;
}

void telemetry_end(game_t *game)
{
    for (uint32_t i = 0; i < game->told_end; i++)
        leave(game, &game->told[i], clock_now_us());
    free(game->intake);
}

/* The statistics know the contexts of all games together. With several games, a use that names no
 * context is kept to its own game's where that is in just one. */
static uint32_t default_context(const game_t *game)
{
    uint32_t context = 0;
    for (uint32_t i = 0; game->server->tracked_game_count > 1 && i < game->told_end; i++) {
        if (!game->told[i].open)
            continue;
        if (context && context != game->told[i].name + 1)
            return 0;
        context = game->told[i].name + 1;
    }
    return context;
}

static bool name_context(game_t *game, uint32_t context, tally_use_t *use)
{
    const game_name_t *name = context ? game_name(game, context - 1, true) : NULL;
    use->context = name ? name->id : 0;
    use->context_name = name ? name->text : NULL;
    return name || !context;
}

static void count_use(game_t *game, const wire_use_t *wire, uint32_t context, int64_t time_us)
{
    server_t *server = game->server;
    tally_use_t use = {.count = wire->count,
                       .latency = telemetry_latency(server, wire->latency),
                       .box = wire->has_box ? &wire->box : NULL,
                       .time_us = time_us};
    if (!name_context(game, wire->context ? wire->context : context, &use))
        return;
    const game_name_t *name = game_name(game, wire->name, false);
    if (!name || !name->asset)
        return;
    use.asset = name->id;
    use.asset_name = name->text;
    use.kind = name->kind;
    tally_use(server->tally, &use);
    recorder_note_use(game, wire, &use);
    core_note_use(server->core, name->asset, use.latency, use.count);
}

void telemetry_late(game_t *game, uint32_t name, uint32_t context, uint32_t latency,
                    late_cause_t cause)
{
    server_t *server = game->server;
    const game_name_t *asset = &game->names[name];
    tally_use_t use = {.asset = asset->id,
                       .asset_name = asset->text,
                       .kind = asset->kind,
                       .latency = telemetry_latency(server, latency),
                       .time_us = clock_now_us()};
    journal_note_late(server->journal, &(journal_late_t){asset->text, use.latency, cause});
    /* The hold's context was resolved when it was opened. */
    if (!game->damaged && name_context(game, context ? context : default_context(game), &use))
        tally_late(server->tally, &use, cause);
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

static size_t find_crossings(game_t *game, const frame_t *frame, crossing_t *crossings,
                             int64_t time_us)
{
    bool listed[REGION_VISITS] = {0};
    size_t count = 0;
    for (uint32_t i = 0; i < frame->header->visit_count; i++) {
        const wire_visit_t *visit = &frame->visits[i];
        uint32_t place = visit->serial % REGION_VISITS;
        bool known = game->told[place].open && game->told[place].serial == visit->serial;
        listed[place] |= known;
        if (!known)
            crossings[count++] = (crossing_t){visit, visit->entered_epoch, true};
        if (visit->left_us)
            crossings[count++] = (crossing_t){visit, visit->left_epoch, false};
    }
    /* Its leave was in a frame that the client had to drop. */
    for (uint32_t i = 0; i < game->told_end; i++)
        if (!listed[i])
            leave(game, &game->told[i], time_us);
    qsort(crossings, count, sizeof *crossings, compare_crossings);
    return count;
}

static void cross(game_t *game, const crossing_t *crossing, int64_t time_us)
{
    uint32_t place = crossing->visit->serial % REGION_VISITS;
    leave(game, &game->told[place], time_us);
    const game_name_t *name =
        crossing->enters ? game_name(game, crossing->visit->name, true) : NULL;
    if (!name)
        return;
    tally_enter(game->server->tally, name->id, name->text, time_us);
    recorder_note_crossing(game, name->text, true, time_us);
    game->told[place] = (told_visit_t){crossing->visit->serial, crossing->visit->name, true};
    game->told_end = place < game->told_end ? game->told_end : place + 1;
}

void telemetry_begin(game_t *game, const frame_t *frame)
{
    intake_t *intake = game->intake = game->intake ? game->intake : NEW(intake_t);
    intake->frame_us = game_time(game, frame->header->time_us);
    recorder_begin_frame(game, intake->frame_us);
    intake->crossed = 0;
    intake->crossing_count = find_crossings(game, frame, intake->crossings, intake->frame_us);
    intake->use = frame->uses;
    intake->end = frame->uses + frame->header->use_count;
    if (intake->crossing_count)
        qsort(frame->uses, frame->header->use_count, sizeof *frame->uses, compare_uses);
    game->server->dropped_uses += frame->header->dropped_uses & UINT32_MAX;
}

/* In a large game each use is a chain of cache misses, so those of the next few are started early.
 */
static void look_ahead(const game_t *game, const wire_use_t *use, const wire_use_t *end)
{
    if (end - use <= 8 || use[8].name >= game->name_capacity || use[4].name >= game->name_capacity)
        return;
    __builtin_prefetch(&game->names[use[8].name]);
    if (game->names[use[4].name].asset)
        core_prefetch_asset(game->names[use[4].name].asset);
}

bool telemetry_continue(game_t *game, int64_t until_us)
{
    intake_t *intake = game->intake;
    for (unsigned counted = 0;; intake->crossed++) {
        const crossing_t *next =
            intake->crossed < intake->crossing_count ? &intake->crossings[intake->crossed] : NULL;
        int64_t time_us =
            next ? game_time(game, next->enters ? next->visit->entered_us : next->visit->left_us)
                 : intake->frame_us;
        uint32_t context = default_context(game);
        while (intake->use < intake->end && (!next || intake->use->epoch < next->epoch)) {
            look_ahead(game, intake->use, intake->end);
            count_use(game, intake->use++, context, time_us);
            if (++counted % USES_PER_LOOK_AT_THE_CLOCK == 0 && clock_now_us() > until_us)
                return false;
        }
        if (!next)
            return true;
        cross(game, next, time_us);
    }
}
