#include "daemon/server/game_holds.h"

#include "daemon/server/telemetry.h"

#include <stdlib.h>
#include <string.h>

#define SLOWEST_SPEED 0.001F
#define FASTEST_SPEED 1024.0F

typedef struct game_hold {
    game_t *game;
    region_hold_t *shared;
    core_hold_t *hold;
    struct game_hold *next_closed;
    uint64_t state;
    /* As last acted on. */
    uint64_t binding;
    int64_t waiting_since_us;
    uint32_t context;
    uint32_t latency;
    uint16_t steers;
    uint16_t dry_runs;
} game_hold_t;

static game_hold_t *open_hold(game_t *game, uint32_t index, uint64_t state)
{
    server_t *server = game->server;
    region_hold_t *shared = &game->region.holds[index];
    const game_name_t *name = game_name(game, hold_name(state), false);
    if (!name || verdict_status(PEEK(shared->verdict), state))
        return NULL;
    if (!name->asset) {
        atomic_store(&shared->verdict, verdict_for(state, name->refusal));
        return NULL;
    }
    game_hold_t *mirror = NEW(game_hold_t);
    *mirror = (game_hold_t){.game = game,
                            .shared = shared,
                            .state = state,
                            .binding = PEEK(shared->binding),
                            .waiting_since_us = PEEK(shared->waiting_since_us),
                            .context = PEEK(shared->context),
                            .latency = PEEK(shared->latency),
                            .steers = PEEK(shared->steers),
                            .dry_runs = game->synced ? 0 : PEEK(shared->dry_runs)};
    if (mirror->context)
        game_name(game, mirror->context - 1, true);
    name = &game->names[hold_name(state)];
    /* A hold that an earlier daemon served is in no hurry, and says nothing of this run. */
    bool restored = !game->synced && binding_link(mirror->binding);
    core_hold_request_t request = {.asset = name->asset,
                                   .kind = name->kind,
                                   .is_cursor = state & HOLD_CURSOR,
                                   .untracked = restored || (state & HOLD_UNTRACKED),
                                   .latency =
                                       telemetry_latency(server, restored ? 0 : mirror->latency),
                                   .was_hit = !mirror->waiting_since_us,
                                   .since_us = game_time(game, mirror->waiting_since_us),
                                   .token = mirror};
    mirror->hold = core_open_hold(server->core, &request);
    return mirror;
}

static void follow_hold(game_hold_t *mirror)
{
    core_t *core = mirror->game->server->core;
    region_hold_t *shared = mirror->shared;
    uint64_t binding = PEEK(shared->binding);
    bool changed = binding != mirror->binding;
    mirror->binding = binding;
    if (mirror->state & HOLD_CURSOR) {
        uint16_t steers = atomic_load(&shared->steers);
        uint16_t dry_runs = PEEK(shared->dry_runs);
        int64_t since = PEEK(shared->waiting_since_us);
        if (since && since != mirror->waiting_since_us)
            core_hold_waits(core, mirror->hold, game_time(mirror->game, since));
        if (dry_runs != mirror->dry_runs)
            core_hold_ran_dry(core, mirror->hold);
        changed |= steers != mirror->steers || (PEEK(shared->motion) & MOTION_UNPACED);
        mirror->steers = steers;
        mirror->dry_runs = dry_runs;
        mirror->waiting_since_us = since;
    }
    if (changed)
        core_review_hold(core, mirror->hold);
}

static void close_hold(game_hold_t *mirror)
{
    core_close_hold(mirror->game->server->core, mirror->hold);
    free(mirror);
}

static uint32_t holds_in_use(const game_t *game)
{
    uint32_t in_use = atomic_load(&game->region.header->holds_in_use);
    return in_use < game->region.max_handles ? in_use : game->region.max_handles;
}

static void grow_mirrors(game_t *game)
{
    size_t before = game->hold_count;
    size_t wanted = holds_in_use(game);
    if (wanted <= before)
        return;
    size_t state_capacity = before, hold_capacity = before;
    RESERVE(game->states, state_capacity, wanted);
    RESERVE(game->holds, hold_capacity, wanted);
    memset(game->states + before, 0, (wanted - before) * sizeof *game->states);
    memset(game->holds + before, 0, (wanted - before) * sizeof *game->holds);
    game->hold_count = wanted;
}

void game_holds_sync(game_t *game, bool rung)
{
    grow_mirrors(game);
    /* Closing comes last, so that a load survives its asset being released and taken again. */
    game_hold_t *closed = NULL;
    for (uint32_t i = 0; i < game->hold_count && !game->damaged; i++) {
        uint64_t state = atomic_load(&game->region.states[i]);
        game_hold_t *mirror = game->holds[i];
        if (state != game->states[i]) {
            if (mirror) {
                mirror->next_closed = closed;
                closed = mirror;
            }
            /* One that is half opened stays new, and so goes on protecting its asset. */
            game->states[i] = (state & (HOLD_TAKEN | HOLD_OPEN)) == HOLD_TAKEN ? 0 : state;
            mirror = game->holds[i] = state & HOLD_OPEN ? open_hold(game, i, state) : NULL;
        }
        if (mirror && (rung || (state & HOLD_CURSOR)))
            follow_hold(mirror);
    }
    for (game_hold_t *next; closed; closed = next) {
        next = closed->next_closed;
        close_hold(closed);
    }
}

void game_holds_close_all(game_t *game)
{
    for (size_t i = 0; i < game->hold_count; i++)
        if (game->holds[i])
            close_hold(game->holds[i]);
    free(game->holds);
    free(game->states);
}

static void read_cursor(void *server, void *token, core_cursor_t *cursor)
{
    (void)server;
    region_hold_t *shared = ((game_hold_t *)token)->shared;
    uint32_t motion = PEEK(shared->motion);
    float speed = PEEK(shared->speed);
    *cursor = (core_cursor_t){.frame = atomic_load(&shared->position) & POSITION_MASK,
                              .loop_start = PEEK(shared->loop_start),
                              .loop_end = PEEK(shared->loop_end),
                              .speed = speed > FASTEST_SPEED   ? FASTEST_SPEED
                                       : speed > SLOWEST_SPEED ? speed
                                                               : SLOWEST_SPEED,
                              .loop = motion & MOTION_LOOP,
                              .unpaced = motion & MOTION_UNPACED};
}

static void refuse(void *server, void *token, streamd_status status)
{
    (void)server;
    game_hold_t *mirror = token;
    /* The place may be a newer hold's by now, whose own verdict must not be overwritten. */
    size_t index = (size_t)(mirror->shared - mirror->game->region.holds);
    if (atomic_load(&mirror->game->region.states[index]) == mirror->state)
        atomic_store(&mirror->shared->verdict, verdict_for(mirror->state, status));
}

static void report_late(void *server, void *token, late_cause_t cause)
{
    (void)server;
    game_hold_t *mirror = token;
    atomic_fetch_add(&mirror->game->region.header->late_uses, 1);
    telemetry_late(mirror->game, hold_name(mirror->state), mirror->context, mirror->latency, cause);
}

static uint32_t bound_serial(void *server, void *token)
{
    (void)server;
    return binding_serial(atomic_load(&((game_hold_t *)token)->shared->binding));
}

static bool is_newly_held(void *user, uint64_t asset)
{
    const server_t *server = user;
    const game_t *game;
    LIST_FOREACH (game, &server->games, link)
        for (uint32_t i = 0, end = holds_in_use(game); i < end; i++) {
            uint64_t state = PEEK(game->region.states[i]);
            if ((state & HOLD_TAKEN) && (i >= game->hold_count || state != game->states[i]) &&
                game_peek_asset_id(game, hold_name(state)) == asset)
                return true;
        }
    /* Reads that ended with a release must be over before their bytes are reused. */
    atomic_thread_fence(memory_order_acquire);
    return false;
}

static bool is_pinned(void *user, uint64_t block_owner)
{
    const server_t *server = user;
    const game_t *game;
    LIST_FOREACH (game, &server->games, link)
        for (uint32_t i = 0, end = holds_in_use(game); i < end; i++)
            if (PEEK(game->region.pins[i]) == block_owner)
                return true;
    atomic_thread_fence(memory_order_acquire);
    return false;
}

void game_holds_serve(core_host_t *host)
{
    host->read_cursor = read_cursor;
    host->refuse = refuse;
    host->report_late = report_late;
    host->bound_serial = bound_serial;
    host->is_newly_held = is_newly_held;
    host->is_pinned = is_pinned;
}
