/* streamctl cache: has the daemon decode every sound, and waits. */
#include "base/clock.h"
#include "base/text.h"
#include "daemon/core/types/vocabulary.h"
#include "tools/streamctl/control.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/progress.h"
#include "tools/streamctl/table.h"

#include <stdlib.h>

#define POLL_US 30000

enum {
    KEY_STORE = 0x100
};

static int parse_option(int key, char *value, flag_state_t *state)
{
    if (key != KEY_STORE)
        return FLAG_UNKNOWN;
    *(streamd_store *)state->input = command_store_argument(state, value);
    return 0;
}

static const flag_set_t flags = {
    (const flag_t[]){{"store", KEY_STORE, "compact|exact", 0,
                      "How to store every sound (default: as the daemon's settings and rules say)"},
                     {0}},
    parse_option,
    .doc =
        "Has the daemon decode every sound under its roots into its cache, and waits.\vIt lists "
        "the compact sounds that suffer most, and fails if the cache could not take every sound. "
        "The cache can then be shipped with the game: see the daemon's --shipped-cache."};

/* The daemon's status once the fill has ended, or NULL. */
static json_t *fill_cache(const invocation_t *call, streamd_store store, failure_t *failure)
{
    json_t *status = control_command(call, "rules", failure); /* waits until they are in force */
    bool is_old = status && !control_text(status, "store");
    json_decref(status);
    if (is_old && store == STREAMD_STORE_COMPACT) {
        failure_set(failure, "the daemon is too old for --store compact; start a newer one");
        return NULL;
    }
    status = control_request(
        call, json_pack("{ss ss*}", "command", "cache", "store", store ? store_name(store) : NULL),
        failure);
    progress_t progress = {.label = "Decoding"};
    for (const json_t *fill; fill = json_object_get(status, "cache_fill"),
                             json_is_true(json_object_get(fill, "running"));) {
        progress_show(&progress, (double)control_number(fill, "done"),
                      (double)control_number(fill, "sounds"));
        json_decref(status);
        clock_sleep_until_us(clock_now_us() + POLL_US);
        status = control_command(call, "status", failure);
    }
    return status;
}

static void print_result(const json_t *fill)
{
    unsigned long long ready = control_number(fill, "sounds") - control_number(fill, "failed") -
                               control_number(fill, "uncached");
    unsigned long long compact = control_number(fill, "compact");
    unsigned long long too_long = control_number(fill, "too_long");
    output_line("%llu sound%s ready, %s once decoded.", ready, ready == 1 ? " is" : "s are",
                text_of_size(control_number(fill, "bytes")).text);
    if (too_long)
        output_line("%llu %s longer than --cache-longest, and left out of the cache.", too_long,
                    too_long == 1 ? "is" : "are");
    if (!compact)
        return;
    output_line("%llu %s compact, and the cache takes %s. These suffer most:", compact,
                compact == 1 ? "is" : "are",
                text_of_size(control_number(fill, "cached_bytes")).text);
    table_t *table = TABLE(">SIGNAL TO NOISE", "SOUND");
    size_t index;
    const json_t *sound;
    json_array_foreach (json_object_get(fill, "worst"), index, sound) {
        table_cell(table, "%.1f dB", json_number_value(json_object_get(sound, "snr_db")));
        table_cell(table, "%s", control_text(sound, "asset"));
    }
    table_print(table);
    output_line("Compare with streamctl play --store. The rule word exact keeps a sound as it is.");
}

static void print_names(const json_t *files, unsigned long long count)
{
    size_t index;
    const json_t *file;
    json_array_foreach (files, index, file) {
        if (json_is_string(file))
            log_line(NULL, "  %s", json_string_value(file));
        else
            log_line(NULL, "  %s (%s)", control_text(file, "asset"), control_text(file, "kind"));
    }
    if (index && count > index)
        log_line(NULL, "  and %llu more", count - index);
}

/* False if the cache lacks sounds that belong in it. */
static bool print_problems(const json_t *fill)
{
    unsigned long long failed = control_number(fill, "failed");
    unsigned long long passed_over = control_number(fill, "passed_over");
    unsigned long long uncached = control_number(fill, "uncached");
    uint64_t bytes = control_number(fill, "cached_bytes"),
             cap = control_number(fill, "cache_size_bytes");
    if (failed)
        log_line(NULL, "%llu file%s could not be decoded: the daemon's log says why", failed,
                 plural(failed));
    print_names(json_object_get(fill, "failed_files"), failed);
    if (passed_over)
        log_line(NULL,
                 "passed over %llu sound file%s that streamd does not decode; export as Ogg, FLAC "
                 "or WAV to stream:",
                 passed_over, plural(passed_over));
    print_names(json_object_get(fill, "passed_over_files"), passed_over);
    if (uncached)
        log_line(NULL,
                 "%llu sound%s could not be written to the cache: the daemon's log says why, "
                 "unless it runs with --read-only; mend that, and run this again",
                 uncached, plural(uncached));
    if (bytes > cap)
        log_line(NULL,
                 "the sounds take %s, so the cache has kept only some; raise --cache-size from %s",
                 text_of_size(bytes).text, text_of_size(cap).text);
    return !uncached && bytes <= cap;
}

int command_cache(invocation_t *call)
{
    streamd_store store = STREAMD_STORE_DEFAULT;
    command_parse(call, &flags, &store, 0, 0);
    failure_t failure;
    json_t *status = fill_cache(call, store, &failure);
    if (!status)
        return command_fail(&failure);
    json_t *fill = json_object_get(status, "cache_fill");
    if (call->json)
        output_json(json_incref(fill));
    else
        print_result(fill);
    bool whole = print_problems(fill);
    json_decref(status);
    return whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
