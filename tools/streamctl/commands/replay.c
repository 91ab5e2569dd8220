/* streamctl replay: runs a trace, and takes the daemon's figures before and after. */
#include "tools/streamctl/replay/replay.h"
#include "base/arguments.h"

#include "base/text.h"
#include "platform/shared_memory.h"
#include "tools/streamctl/control.h"
#include "tools/streamctl/output.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_OPEN_USES 65536
#define MIN_SPEED 0.01
#define MAX_SPEED 1000.0

typedef struct request {
    double seconds;
    double speed;
    const char *wav;
} request_t;

/* The memory that streamd takes beside the heap. */
typedef struct overhead {
    uint64_t daemon;
    uint64_t tables;
    uint64_t client;
    uint64_t voices;
} overhead_t;

enum {
    KEY_SECONDS = 0x100,
    KEY_SPEED,
    KEY_WAV
};

static const flag_t options[] = {
    {"seconds", KEY_SECONDS, "N", 0, "Replay only the first N seconds of the trace"},
    {"speed", KEY_SPEED, "X", 0, "Run X times as fast; latencies stay as they are (default: 1)"},
    {"wav", KEY_WAV, "FILE", 0, "Also mix the sounds into a WAV file"},
    {0}};

static int parse_option(int key, char *value, flag_state_t *state)
{
    request_t *request = state->input;
    switch (key) {
    case KEY_SECONDS:
        request->seconds = argument_number(state, "--seconds", value, 0.001, TRACE_MAX_MS / 1000);
        return 0;
    case KEY_SPEED:
        request->speed = argument_number(state, "--speed", value, MIN_SPEED, MAX_SPEED);
        return 0;
    case KEY_WAV:
        request->wav = value;
        return 0;
    default:
        return FLAG_UNKNOWN;
    }
}

static const flag_set_t flags = {
    .options = options,
    .parser = parse_option,
    .arguments = "TRACE",
    .doc = "Acts as the game in a trace, against the running daemon, and counts the late uses.\v"
           "Every sound is read at playback speed. A use is late if its first bytes are not "
           "readable within its latency, if it is refused for lack of room, if it runs dry, or if "
           "its file is missing. The daemon learns from a replay as from any game."};

static uint64_t growth_at(const json_t *before, const json_t *after, const char *key)
{
    return control_number(after, key) - control_number(before, key);
}

static bool run_and_measure(const invocation_t *call, replay_t *replay, overhead_t *overhead,
                            failure_t *failure)
{
    json_t *before = control_command(call, "status", failure);
    json_t *after =
        before && replay_run(replay, failure) ? control_command(call, "status", failure) : NULL;
    score_t *score = &replay->score;
    score->daemon_late = growth_at(before, after, "late");
    score->budget_bytes = control_number(after, "budget_bytes");
    score->peak_bytes = control_number(after, "peak_bytes");
    score->bytes_read = growth_at(before, after, "bytes_read");
    score->long_bytes_read = growth_at(before, after, "long_bytes_read");
    score->moved_bytes = growth_at(before, after, "moved_bytes");
    *overhead = (overhead_t){.daemon = control_number(after, "private_bytes"),
                             .tables = control_number(after, "table_bytes"),
                             .client = pages_resident(replay->client),
                             .voices = replay->mixer ? mixer_peak_bytes(replay->mixer) : 0};
    bool measured = after != NULL;
    json_decref(before);
    json_decref(after);
    return measured;
}

static uint64_t total_of(const overhead_t *overhead)
{
    return overhead->daemon + overhead->tables + overhead->client + overhead->voices;
}

static void print_json(const replay_t *replay, const overhead_t *overhead)
{
    json_t *object = score_json(&replay->score);
    json_object_update_new(
        object,
        json_pack("{sI sI sI sI sI sI sI sf sf}", "overhead_bytes", (json_int_t)total_of(overhead),
                  "daemon_bytes", (json_int_t)overhead->daemon, "table_bytes",
                  (json_int_t)overhead->tables, "client_bytes", (json_int_t)overhead->client,
                  "voice_bytes", (json_int_t)overhead->voices, "peak_uses",
                  (json_int_t)replay->peak_plays, "unjudged", (json_int_t)replay->unjudged,
                  "mean_lag_ms", (double)replay->mean_lag_us / 1000, "max_lag_ms",
                  (double)replay->max_lag_us / 1000));
    json_object_set_new(object, "daemon_late", json_integer((json_int_t)replay->score.daemon_late));
    output_json(object);
}

static void print_table(const replay_t *replay, const overhead_t *overhead)
{
    table_t *table = score_table(&replay->score);
    table_cell(table, "beside the heap");
    table_cell(table, "%s: daemon %s, tables %s, client %s, voices %s",
               text_of_size(total_of(overhead)).text, text_of_size(overhead->daemon).text,
               text_of_size(overhead->tables).text, text_of_size(overhead->client).text,
               text_of_size(overhead->voices).text);
    table_cell(table, "uses at once");
    table_cell(table, "%" PRIu64 " at most", replay->peak_plays);
    table_cell(table, "the replay's lag");
    table_cell(table, "%.2f ms on average, %.1f ms at most", (double)replay->mean_lag_us / 1000,
               (double)replay->max_lag_us / 1000);
    if (replay->unjudged) {
        table_cell(table, "unjudged");
        table_cell(table, "%" PRIu64 " more may have been late while the replay lagged",
                   replay->unjudged);
    }
    if (replay->score.daemon_late != replay->score.late) {
        table_cell(table, "the daemon's count");
        table_cell(table, "%" PRIu64 " late, which is what 'streamctl late' shows",
                   replay->score.daemon_late);
        table_cell(table, "  why it differs");
        table_cell(table,
                   "the daemon judges when the bytes arrive, by its own latencies and rules; "
                   "the replay when it next looks, by the trace's");
    }
    table_print(table);
}

static bool replay_trace(const invocation_t *call, const request_t *request, const trace_t *trace,
                         failure_t *failure)
{
    streamd_options limits = {.max_handles = MAX_OPEN_USES, .max_names = TRACE_MAX_NAMES};
    replay_t replay = {.client = control_open_client(call, &limits, failure),
                       .trace = trace,
                       .speed = request->speed,
                       .length_us = llround(request->seconds * 1e6)};
    if (replay.client && request->wav)
        replay.mixer = mixer_open(replay.client, trace, request->wav, failure);
    overhead_t overhead;
    bool ran = replay.client && (replay.mixer || !request->wav) &&
               run_and_measure(call, &replay, &overhead, failure);
    mixer_close(replay.mixer);
    streamd_close(replay.client);
    if (ran)
        (call->json ? print_json : print_table)(&replay, &overhead);
    free(replay.score.missing);
    return ran;
}

int command_replay(invocation_t *call)
{
    request_t request = {.speed = 1};
    failure_t failure;
    command_parse(call, &flags, &request, 1, 1);
    trace_t *trace = trace_read(call->arguments[0], &failure);
    bool ran = trace && replay_trace(call, &request, trace, &failure);
    trace_free(trace);
    return ran ? EXIT_SUCCESS : command_fail(&failure);
}
