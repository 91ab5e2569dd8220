#include "daemon/server/game/holds.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define SLOTS_PER_RUN 256U
#define CHANGES_PER_TURN 64
#define REFERENCES_PER_TURN 1024
/* Past this many slots, a game that has not rung is scanned less often than every turn, so that the
 * scans take about a hundredth of the time however many slots there are. */
#define SLOTS_ALWAYS_SCANNED 4096U
#define SLOTS_PER_IDLE_US 32
#define LIMIT_EVERY_US 100000
#define SLOWEST_SPEED 0.001F
#define FASTEST_SPEED 1024.0F

typedef struct game_hold {
    game_holds_t *holds;
    region_hold_t *shared;
    core_hold_t *hold;
    TAILQ_ENTRY(game_hold) link;
    uint64_t state;
    /* As last acted on. */
    uint64_t binding;
    int64_t waiting_since_us;
    uint32_t context;
    uint32_t latency;
    uint16_t changes;
    uint16_t dry_runs;
} game_hold_t;

static game_hold_t *open_hold(game_holds_t *holds, uint32_t index, uint64_t state)
{
    game_region_t *region = holds->region;
    region_hold_t *shared = &region->shared.holds[index];
    const game_name_t *name = game_name(region, hold_name(state), false);
    if (!name || hold_error_status(PEEK(shared->error), state))
        return NULL;
    if (!name->asset) {
        atomic_store(&shared->error, hold_error_word(state, name->refusal));
        return NULL;
    }
    game_hold_t *mirror = NEW(game_hold_t);
    if (!mirror)
        return NULL;
    *mirror = (game_hold_t){.holds = holds,
                            .shared = shared,
                            .state = state,
                            .binding = PEEK(shared->binding),
                            .waiting_since_us = PEEK(shared->waiting_since_us),
                            .context = PEEK(shared->context),
                            .latency = PEEK(shared->latency),
                            .changes = PEEK(shared->changes),
                            .dry_runs = holds->synced ? 0 : PEEK(shared->dry_runs)};
    if (mirror->context)
        game_name(region, mirror->context - 1, true);
    name = &region->names[hold_name(state)];
    /* A hold that an earlier daemon served is in no hurry, and says nothing of this run. */
    bool restored = !holds->synced && binding_mapping(mirror->binding);
    core_hold_request_t request = {.asset = name->asset,
                                   .kind = name->kind,
                                   .is_cursor = state & HOLD_CURSOR,
                                   .untracked = restored || (state & HOLD_UNTRACKED),
                                   .latency = game_latency(region, restored ? 0 : mirror->latency),
                                   .was_hit = !mirror->waiting_since_us,
                                   .since_us = game_time(region, mirror->waiting_since_us),
                                   .token = mirror,
                                   .store = hold_store(state),
                                   .cannot_page = !region->extended};
    if (!(mirror->hold = core_open_hold(region->core, &request))) {
        memory_free(mirror);
        return NULL;
    }
    game_hold_name(region, hold_name(state));
    return mirror;
}

/* For a hold that there is no memory to mirror. A reference that may be ready cannot be refused any
 * more: the caller leaves it new, so that it protects its asset and is tried again. False then. */
static bool refuse_for_memory(const game_holds_t *holds, uint32_t index, uint64_t state)
{
    region_hold_t *shared = &holds->region->shared.holds[index];
    if (!(state & HOLD_OPEN) ||
        (!(state & HOLD_CURSOR) && binding_mapping(atomic_load(&shared->binding))))
        return false;
    if (!hold_error_status(PEEK(shared->error), state))
        atomic_store(&shared->error, hold_error_word(state, STREAMD_ERROR_NO_MEMORY));
    return true;
}

/* False once the game has released it, after which its slot may be a newer hold's. */
static bool is_current(const game_hold_t *mirror)
{
    const region_t *shared = &mirror->holds->region->shared;
    return atomic_load(&shared->states[mirror->shared - shared->holds]) == mirror->state;
}

static void follow_hold(game_hold_t *mirror)
{
    if (!is_current(mirror))
        return;
    core_t *core = mirror->holds->region->core;
    region_hold_t *shared = mirror->shared;
    uint64_t binding = PEEK(shared->binding);
    bool changed = binding != mirror->binding;
    mirror->binding = binding;
    if (mirror->state & HOLD_CURSOR) {
        uint16_t changes = atomic_load(&shared->changes);
        uint16_t dry_runs = PEEK(shared->dry_runs);
        int64_t since = PEEK(shared->waiting_since_us);
        if (since && since != mirror->waiting_since_us)
            core_hold_waits(core, mirror->hold, game_time(mirror->holds->region, since));
        if (dry_runs != mirror->dry_runs)
            core_hold_ran_dry(core, mirror->hold);
        changed |= changes != mirror->changes || (PEEK(shared->motion) & MOTION_UNPACED);
        mirror->changes = changes;
        mirror->dry_runs = dry_runs;
        mirror->waiting_since_us = since;
    }
    if (changed)
        core_review_hold(core, mirror->hold);
}

/* False if some are left for another turn. */
static bool close_some(game_hold_list_t *list)
{
    game_hold_t *mirror = TAILQ_FIRST(list), *next;
    for (unsigned closed = 0; mirror && closed < CHANGES_PER_TURN; mirror = next, closed++) {
        next = TAILQ_NEXT(mirror, link);
        TAILQ_REMOVE(list, mirror, link);
        core_close_hold(mirror->holds->region->core, mirror->hold);
        game_release_name(mirror->holds->region, hold_name(mirror->state));
        memory_free(mirror);
    }
    return !mirror;
}

static game_hold_list_t *list_of(game_hold_t *mirror)
{
    return mirror->state & HOLD_CURSOR ? &mirror->holds->cursors : &mirror->holds->references;
}

/* The first slot from `slot` on whose word differs from `known`, or from zero if that is NULL. Runs
 * of equal slots are skipped by memcmp: it sees every store that a load in its place must see, and
 * a word that changes under it is one that the load could have missed too. */
static uint32_t next_difference(const _Atomic uint64_t *words, const uint64_t *known, uint32_t slot,
                                uint32_t end)
{
    static uint64_t zeros[SLOTS_PER_RUN];
    while (slot < end) {
        uint32_t run = MIN(SLOTS_PER_RUN, end - slot);
        if (slot % SLOTS_PER_RUN == 0 &&
            !memcmp((const void *)&words[slot], known ? &known[slot] : zeros, run * sizeof *zeros))
            slot += run;
        else if (PEEK(words[slot]) == (known ? known[slot] : 0))
            slot++;
        else
            break;
    }
    return slot;
}

/* Moves `slot` on to the next one whose state has changed, and loads that. Slots that `states` has
 * no room for count as changed. */
static bool next_change(const game_holds_t *holds, uint32_t *slot, uint64_t *state)
{
    const _Atomic uint64_t *states = holds->region->shared.states;
    uint32_t end = game_holds_in_use(holds->region);
    uint32_t known = (uint32_t)MIN(end, holds->state_capacity);
    *slot = next_difference(states, holds->states, *slot, known);
    if (*slot >= known && (*slot = next_difference(states, NULL, *slot, end)) >= end)
        return false;
    *state = atomic_load_explicit(&states[*slot], memory_order_acquire);
    return true;
}

void holds_init(game_holds_t *holds, game_region_t *region, telemetry_t *telemetry)
{
    *holds = (game_holds_t){region, .telemetry = telemetry};
    /* An earlier daemon may have left a limit, with holds past it. */
    atomic_store(&region->shared.header->hold_limit, 0);
    TAILQ_INIT(&holds->references);
    TAILQ_INIT(&holds->cursors);
}

/* Goes on with the pass over the slots, and moves the holds that have ended to `closed`. */
static void take_changes(game_holds_t *holds, game_hold_list_t *closed)
{
    uint64_t state;
    uint32_t i = holds->resume_at;
    holds->again = i > 0; /* the slots before it may have changed since */
    holds->resume_at = 0;
    for (unsigned changes = 0; !holds->region->damaged && next_change(holds, &i, &state); i++) {
        if (changes == CHANGES_PER_TURN) {
            holds->resume_at = i;
            holds->again = true;
            return;
        }
        if (!RESERVE_ZEROED(holds->states, holds->state_capacity, i + 1) ||
            !RESERVE_ZEROED(holds->mirrors, holds->mirror_capacity, i + 1)) {
            refuse_for_memory(holds, i, state);
            continue;
        }
        game_hold_t *mirror = holds->mirrors[i];
        if (mirror) {
            TAILQ_REMOVE(list_of(mirror), mirror, link);
            TAILQ_INSERT_HEAD(closed, mirror, link);
        }
        /* One that is half opened stays new, and so goes on protecting its asset. */
        uint64_t seen = (state & (HOLD_TAKEN | HOLD_OPEN)) == HOLD_TAKEN ? 0 : state;
        memory_mark_t mark = memory_mark();
        if ((mirror = holds->mirrors[i] = state & HOLD_OPEN ? open_hold(holds, i, state) : NULL))
            TAILQ_INSERT_TAIL(list_of(mirror), mirror, link);
        else if (memory_failed_since(mark) && !refuse_for_memory(holds, i, state))
            seen = 0;
        changes += seen != holds->states[i];
        holds->taken += (uint32_t)(seen & HOLD_TAKEN) - (uint32_t)(holds->states[i] & HOLD_TAKEN);
        holds->states[i] = seen;
    }
    holds->synced = true;
}

/* Once a burst of holds is over, keeps new ones in low slots, and stops looking at the high slots
 * as their holds end. */
static void lower_limit(game_holds_t *holds)
{
    game_region_t *region = holds->region;
    region_header_t *header = region->shared.header;
    uint32_t limit = atomic_load(&header->hold_limit);
    uint32_t wanted = 2 * holds->taken + SLOTS_PER_RUN;
    if (wanted <= (limit ? limit : game_holds_in_use(region)) / 2) {
        atomic_store(&header->hold_limit, wanted);
        atomic_thread_fence(memory_order_seq_cst);
        region->older_holds_end = UINT32_MAX;
    } else if (!limit) {
        return;
    }
    uint32_t end = game_holds_in_use(region);
    if (!RESERVE_ZEROED(holds->states, holds->state_capacity, end))
        return;
    while (end &&
           !((holds->states[end - 1] | atomic_load(&region->shared.states[end - 1])) & HOLD_TAKEN))
        end--;
    region->older_holds_end = end;
}

/* Goes on with the pass over the references that a ring begins. */
static void follow_references(game_holds_t *holds)
{
    if (holds->rung && !holds->unfollowed) {
        holds->rung = false;
        holds->unfollowed = (uint32_t)MIN(game_holds_in_use(holds->region), holds->mirror_capacity);
    }
    for (unsigned followed = 0; holds->unfollowed && followed < REFERENCES_PER_TURN;) {
        game_hold_t *mirror = holds->mirrors[--holds->unfollowed];
        followed += mirror != NULL;
        if (mirror && !(mirror->state & HOLD_CURSOR))
            follow_hold(mirror);
    }
}

bool holds_sync(game_holds_t *holds, bool rung, int64_t now_us)
{
    if (holds->region->extended && !holds->again && now_us - holds->limited_us >= LIMIT_EVERY_US) {
        holds->limited_us = now_us;
        lower_limit(holds);
    }
    /* Closing comes last, so that a load survives its asset being released and taken again. */
    game_hold_list_t closed = TAILQ_HEAD_INITIALIZER(closed);
    uint32_t slots = game_holds_in_use(holds->region);
    if (rung || holds->again || slots <= SLOTS_ALWAYS_SCANNED ||
        now_us - holds->scanned_us >= slots / SLOTS_PER_IDLE_US) {
        holds->scanned_us = now_us;
        take_changes(holds, &closed);
    }
    game_hold_t *mirror;
    TAILQ_FOREACH (mirror, &holds->cursors, link)
        follow_hold(mirror);
    holds->rung |= rung;
    if (!holds->resume_at)
        follow_references(holds);
    close_some(&closed);
    return holds->again || holds->rung || holds->unfollowed;
}

bool holds_close_some(game_holds_t *holds)
{
    memory_free(holds->mirrors);
    memory_free(holds->states);
    holds->mirrors = NULL;
    holds->states = NULL;
    holds->telemetry = NULL;
    return close_some(&holds->cursors) && close_some(&holds->references);
}

static void read_cursor(void *user, void *token, core_cursor_t *cursor)
{
    (void)user;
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

static void refuse(void *user, void *token, streamd_status status)
{
    (void)user;
    game_hold_t *mirror = token;
    if (is_current(mirror)) /* a newer hold's own error must not be overwritten */
        atomic_store(&mirror->shared->error, hold_error_word(mirror->state, status));
}

static void report_late(void *user, void *token, late_cause_t cause)
{
    (void)user;
    game_hold_t *mirror = token;
    atomic_fetch_add(&mirror->holds->region->shared.header->late_uses, 1);
    if (mirror->holds->telemetry)
        telemetry_late(mirror->holds->telemetry, hold_name(mirror->state), mirror->context,
                       mirror->latency, cause);
}

static uint32_t bound_serial(void *user, void *token)
{
    (void)user;
    return binding_serial(atomic_load(&((game_hold_t *)token)->shared->binding));
}

bool holds_newly_hold(game_holds_t *holds, uint64_t asset)
{
    /* In the middle of a pass there may be too many new holds to look through each time. */
    if (holds->resume_at)
        return true;
    uint64_t state;
    for (uint32_t i = 0; next_change(holds, &i, &state); i++)
        if ((state & HOLD_TAKEN) && game_peek_asset_id(holds->region, hold_name(state)) == asset)
            return true;
    /* Reads that ended with a release must be over before their bytes are reused. */
    atomic_thread_fence(memory_order_acquire);
    return false;
}

bool holds_next_pin(const game_holds_t *holds, uint32_t *slot, core_asset_t **asset)
{
    uint32_t end = game_holds_in_use(holds->region);
    *slot = next_difference(holds->region->shared.pins, NULL, *slot, end);
    const game_hold_t *mirror = *slot < holds->mirror_capacity ? holds->mirrors[*slot] : NULL;
    *asset = mirror ? holds->region->names[hold_name(mirror->state)].asset : NULL;
    return *slot < end;
}

bool holds_pin(const game_holds_t *holds, uint64_t block_owner)
{
    core_asset_t *asset;
    for (uint32_t i = 0; holds_next_pin(holds, &i, &asset); i++)
        if (PEEK(holds->region->shared.pins[i]) == block_owner)
            return true;
    atomic_thread_fence(memory_order_acquire);
    return false;
}

void holds_serve(core_host_t *host)
{
    host->read_cursor = read_cursor;
    host->refuse = refuse;
    host->report_late = report_late;
    host->bound_serial = bound_serial;
}
