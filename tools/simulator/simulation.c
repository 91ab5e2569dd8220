#include "tools/simulator/simulation.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

const char *const policy_names[SIMULATE_POLICY_COUNT] = {"learned", "lru", "gdsf", "pin", "list"};

/* One use, from its request until its release. */
typedef struct voice {
    core_hold_t *hold;
    const trace_event_t *use;
    streamd_latency level;
    int64_t deadline_us;
    bool is_cursor;
    bool playing;
    bool refused;
    bool late;
    uint64_t bytes; /* of the asset */
    uint32_t frame_size;
    double bytes_per_us; /* zero for anything but a sound */
    double played;       /* bytes, counting every lap */
    double length;       /* what it plays in all */
    int64_t release_us;  /* for anything but a sound */
} voice_t;

typedef struct visit {
    core_context_t *context;
    unsigned entries;
} visit_t;

typedef struct player {
    const simulation_t *simulation;
    const trace_t *trace;
    score_t *score;
    core_t *core;
    pins_t pins;
    int64_t now_us;
    voice_t **voices;
    size_t voice_count, voice_capacity;
    visit_t *visits;     /* by the trace's contexts */
    bool *known_missing; /* by its assets */
} player_t;

static void count_late(player_t *player, voice_t *voice, score_reason_t reason)
{
    if (voice->late)
        return;
    voice->late = true;
    score_count_late(player->score, reason, voice->level);
    if (player->simulation->note_late)
        player->simulation->note_late(player->simulation->user, voice->use);
}

static uint64_t position_of(const voice_t *voice)
{
    return voice->bytes ? (uint64_t)voice->played % voice->bytes : 0;
}

static void read_cursor(void *user, void *token, core_cursor_t *cursor)
{
    (void)user;
    const voice_t *voice = token;
    *cursor = (core_cursor_t){.frame = position_of(voice) / voice->frame_size,
                              .speed = 1,
                              .loop = voice->length > (double)voice->bytes};
}

static void refuse(void *user, void *token, streamd_status status)
{
    player_t *player = user;
    voice_t *voice = token;
    if (!voice)
        return; /* a pin */
    bool for_room = status == STREAMD_ERROR_NO_ROOM || status == STREAMD_ERROR_TOO_LARGE;
    voice->refused = true;
    count_late(player, voice, for_room ? SCORE_REFUSED : SCORE_MISSING);
    const trace_name_t *asset = voice->use->asset;
    if (!for_room && !player->known_missing[asset->index]) {
        player->known_missing[asset->index] = true;
        player->score->missing[player->score->missing_count++] = asset->text;
    }
}

/* Nothing in the heap has changed since the last event, so this finds every dry spell exactly. */
static void play(player_t *player, voice_t *voice, int64_t elapsed_us)
{
    double target = fmin(voice->played + voice->bytes_per_us * (double)elapsed_us, voice->length);
    uint64_t wanted = (uint64_t)target - (uint64_t)voice->played;
    uint64_t position = position_of(voice);
    uint64_t to_end = wanted < voice->bytes - position ? wanted : voice->bytes - position;
    uint64_t got = core_hold_readable(voice->hold, position, to_end);
    if (got == to_end && wanted > to_end) {
        uint64_t wrapped = wanted - to_end < position ? wanted - to_end : position;
        uint64_t more = core_hold_readable(voice->hold, 0, wrapped);
        got = more == wrapped ? wanted : got + more;
    }
    if (got < wanted)
        count_late(player, voice, SCORE_DRY);
    voice->played = got < wanted ? (double)((uint64_t)voice->played + got) : target;
}

static void start_if_ready(player_t *player, voice_t *voice)
{
    if (voice->playing || voice->refused ||
        !(voice->bytes ? core_hold_readable(voice->hold, 0, 1) : core_hold_is_ready(voice->hold)))
        return;
    voice->playing = true;
    voice->release_us = player->now_us + voice->use->duration_us;
    if (player->now_us > voice->deadline_us)
        count_late(player, voice, SCORE_SLOW);
}

static bool has_ended(const player_t *player, const voice_t *voice)
{
    if (voice->refused || !voice->playing)
        return voice->refused;
    return voice->bytes_per_us > 0 ? voice->played >= voice->length
                                   : player->now_us >= voice->release_us;
}

static void advance_voices(player_t *player, int64_t now_us)
{
    int64_t elapsed_us = now_us - player->now_us;
    player->now_us = now_us;
    size_t kept = 0;
    for (size_t i = 0; i < player->voice_count; i++) {
        voice_t *voice = player->voices[i];
        if (voice->playing && voice->bytes_per_us > 0 && !voice->refused)
            play(player, voice, elapsed_us);
        if (has_ended(player, voice)) {
            core_close_hold(player->core, voice->hold);
            free(voice);
        } else {
            player->voices[kept++] = voice;
        }
    }
    player->voice_count = kept;
}

static void begin_use(player_t *player, const trace_event_t *use)
{
    const machine_options_t *machine = &player->simulation->machine;
    latency_t latency = latency_resolve(&machine->latencies, use->latency.level, use->latency.ms);
    const asset_format_t *format =
        library_find(machine->library, use->asset->text, use->asset->kind);
    voice_t *voice = NEW(voice_t);
    *voice = (voice_t){.use = use,
                       .level = latency.level,
                       .deadline_us = player->now_us + (int64_t)latency.ms * 1000,
                       .bytes = format ? format->bytes : 0};
    if (format && format->kind == STREAMD_KIND_SOUND && format->bytes) {
        voice->frame_size = format_layout(format).frame_bytes;
        voice->bytes_per_us = format->sample_rate * 1e-6 * voice->frame_size;
        voice->length = use->duration_us ? (double)use->duration_us * voice->bytes_per_us
                                         : (double)format->bytes;
        /* The baselines load and hold whole sounds, but for long ones. */
        voice->is_cursor =
            player->simulation->policy == SIMULATE_LEARNED || format->bytes > LONG_SOUND_BYTES;
    }
    player->score->uses++;
    streamd_status status;
    core_asset_t *asset = core_asset(player->core, use->asset->text, &status);
    if (!asset) {
        refuse(player, voice, status);
        free(voice);
        return;
    }
    /* A trace does not say how a blob was held, but the statistics may. */
    if (format && !format->sample_rate && core_asset_is_paged(asset)) {
        voice->frame_size = 1;
        voice->is_cursor = true;
    }
    core_hold_request_t request = {.asset = asset,
                                   .kind = use->asset->kind,
                                   .is_cursor = voice->is_cursor,
                                   .latency = latency,
                                   .since_us = player->now_us,
                                   .token = voice};
    voice->hold = core_open_hold(player->core, &request);
    core_note_use(player->core, asset, latency, 1);
    RESERVE(player->voices, player->voice_capacity, player->voice_count + 1);
    player->voices[player->voice_count++] = voice;
}

static void cross(player_t *player, const trace_name_t *context, bool enters)
{
    visit_t *visit = &player->visits[context->index];
    bool lists = player->simulation->policy == SIMULATE_LIST;
    if (enters && !visit->entries++) {
        visit->context = core_enter(player->core, context->id);
        if (lists)
            pins_add_context(&player->pins, context->id);
    } else if (!enters && visit->entries && !--visit->entries) {
        core_leave(player->core, visit->context);
        pins_remove_context(&player->pins, context->id);
    }
}

static void apply(player_t *player, const trace_event_t *event)
{
    if (event->type == TRACE_USE)
        begin_use(player, event);
    else if (event->type == TRACE_VIEWER)
        core_set_viewer(player->core, event->box.min);
    else if (event->type == TRACE_EXPECT)
        core_hint(player->core, event->context->id, player->now_us + event->duration_us);
    else
        cross(player, event->context, event->type == TRACE_ENTER);
}

static void start_ready_voices(player_t *player)
{
    for (size_t i = 0; i < player->voice_count; i++)
        start_if_ready(player, player->voices[i]);
}

static bool awaits_any(const player_t *player)
{
    for (size_t i = 0; i < player->voice_count; i++)
        if (!player->voices[i]->playing && !player->voices[i]->refused)
            return true;
    return false;
}

/* The run ends with the trace, once every use has started or been refused. */
static void play_trace(player_t *player, machine_t *machine)
{
    const simulation_t *simulation = player->simulation;
    const trace_event_t *event = player->trace->events;
    const trace_event_t *end = event + player->trace->event_count;
    uint64_t stop_at_late = player->simulation->stop_at_late;
    for (int64_t now_us = 0; now_us != CORE_NEVER && (event < end || awaits_any(player));) {
        if (stop_at_late && player->score->late >= stop_at_late)
            break;
        core_set_time(player->core, now_us);
        advance_voices(player, now_us);
        machine_advance(machine, now_us);
        for (; event < end && event->time_us <= now_us; event++) {
            apply(player, event);
            size_t done = (size_t)(event - player->trace->events);
            if (simulation->on_progress && done % 64 == 0)
                simulation->on_progress(simulation->user,
                                        (double)done / (double)player->trace->event_count);
        }
        start_ready_voices(player);
        now_us = machine_tick(machine);
        start_ready_voices(player);
        if (event < end && event->time_us < now_us)
            now_us = event->time_us;
    }
    for (size_t i = 0; i < player->voice_count; i++) {
        if (!player->voices[i]->playing)
            count_late(player, player->voices[i], SCORE_SLOW);
        core_close_hold(player->core, player->voices[i]->hold);
        free(player->voices[i]);
    }
}

bool simulation_run(const simulation_t *simulation, const trace_t *trace, score_t *score,
                    failure_t *failure)
{
    player_t player = {.simulation = simulation, .trace = trace, .score = score};
    machine_options_t options = simulation->machine;
    options.policy = simulation->policy == SIMULATE_LEARNED ? POLICY_LEARNED
                     : simulation->policy == SIMULATE_GDSF  ? POLICY_GDSF
                                                            : POLICY_LRU;
    options.user = &player;
    options.read_cursor = read_cursor;
    options.refuse = refuse;
    machine_t *machine = machine_create(&options);
    player.core = machine_core(machine);
    player.pins = (pins_t){.options = &options, .core = player.core};
    player.visits = NEW_ARRAY(visit_t, trace->context_count);
    player.known_missing = NEW_ARRAY(bool, trace->asset_count);
    score->missing = NEW_ARRAY(const char *, trace->asset_count);
    if (simulation->policy == SIMULATE_PIN)
        pins_add_preloaded(&player.pins, &simulation->preload, trace);

    play_trace(&player, machine);

    core_status_t status;
    core_get_status(player.core, &status);
    score->daemon_late = score->late_by_reason[SCORE_DRY];
    for (late_cause_t cause = 0; cause < LATE_CAUSE_COUNT; cause++)
        score->daemon_late += status.counters.late[cause];
    score->budget_bytes = status.budget_bytes;
    score->peak_bytes = status.counters.peak_bytes;
    score->bytes_read = status.counters.bytes_read;
    score->long_bytes_read = status.counters.long_bytes_read;
    score->moved_bytes = status.counters.moved_bytes;
    pins_clear(&player.pins);
    free(player.voices);
    free(player.visits);
    free(player.known_missing);
    return machine_destroy(machine, failure);
}
