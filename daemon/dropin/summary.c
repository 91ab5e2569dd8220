#include "daemon/dropin/summary.h"

#include "base/memory.h"
#include "base/text.h"

#include <glob.h>
#include <sys/param.h>

/* The library's code, threads and client in the game, as measured, and its record of a sound. */
#define LIBRARY_BYTES (400U << 10)
#define RECORD_BYTES 400

static const struct {
    const char *key;
    const char *words;
} reasons[PASS_REASONS] = {
    [PASS_SMALL] = {"small", "too small to gain"},
    [PASS_SHORT_LIVED] = {"short_lived", "short-lived"},
    [PASS_QUEUED] = {"queued", "queued by the game"},
    [PASS_FORMAT] = {"format", "not plain PCM"},
    [PASS_ACCESSED] = {"accessed", "edited or mapped by the game"},
    [PASS_NO_SPACE] = {"no_space", "with no room in the cache"},
    [PASS_TOO_MANY] = {"too_many", "over the limit of 10,000"},
    [PASS_UNSUPPORTED] = {"unsupported", "because this OpenAL cannot map buffers, or the game "
                                         "uses direct-context calls"},
};

static uint64_t game_bytes(const run_facts_t *run)
{
    return run->shared->peak_kept_bytes + run->shared->peak_sounds * RECORD_BYTES + LIBRARY_BYTES;
}

static void put_for_shell(FILE *text, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                                "+,-./:=@_";
    const char *quote = *word && !word[strspn(word, plain)] ? "" : "'";
    fprintf(text, " %s", quote);
    for (; *word; word++)
        if (*word == '\'')
            fputs("'\\''", text);
        else
            fputc(*word, text);
    fputs(quote, text);
}

/* Prints `label`, `words`, and then `rest`, which may be NULL, without the flag --drop-in. */
static void print_command(const char *label, const char *const *words, char *const *rest)
{
    char *line = NULL;
    FILE *text = open_memstream(&line, &(size_t){0});
    if (!text)
        return;
    for (; *words; words++)
        put_for_shell(text, *words);
    for (bool game = false; rest && *rest; rest++) {
        game |= !strcmp(*rest, "--");
        if (game || strncmp(*rest, "--dr", 4) != 0)
            put_for_shell(text, *rest);
    }
    fclose(text);
    log_line(NULL, "%s:%s", label, line);
    free(line);
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static void print_passed(const drop_in_shared_t *shared)
{
    char line[512] = "";
    for (size_t i = 0, used = 0; i < PASS_REASONS; i++)
        if (shared->passed[i])
            used +=
                (size_t)snprintf(line + used, sizeof line - used, "%s%" PRIu64 " %s",
                                 used ? ", " : "", (uint64_t)shared->passed[i], reasons[i].words);
    if (*line)
        log_line(NULL, "buffers left whole in OpenAL: %s", line);
    if (shared->write_error)
        log_line(NULL, "cannot write to %s: %s. Make room, or give another --cache", shared->folder,
                 strerror((int)shared->write_error));
    else if (shared->passed[PASS_NO_SPACE] && shared->folder_cap)
        log_line(NULL, "the cache is at its cap: give a larger --cache-size");
    if (shared->failed_reads)
        log_line(NULL, "%" PRIu64 " reads from %s failed, and played as silence: check the disk",
                 (uint64_t)shared->failed_reads, shared->folder);
}

static void print_memory(const run_facts_t *run)
{
    const drop_in_shared_t *shared = run->shared;
    uint64_t loaded = shared->peak_loaded_bytes, heap = run->settings->budget;
    uint64_t daemon = MAX(run->daemon_bytes, heap) - heap;
    uint64_t taken = game_bytes(run) + heap + daemon;
    log_line(NULL,
             "streamd %s %s in its place, %s %s: %s in the game, %s of heap, %s in the daemon",
             shared->measure ? "would take" : "took", text_of_size(taken).text,
             text_of_size(MAX(loaded, taken) - MIN(loaded, taken)).text,
             taken < loaded ? "less" : "more", text_of_size(game_bytes(run)).text,
             text_of_size(heap).text, text_of_size(daemon).text);
}

static void print_next_step(const run_facts_t *run)
{
    const drop_in_shared_t *shared = run->shared;
    const settings_t *settings = run->settings;
    const char *self = run->arguments[0];
    char *const *rest = run->arguments + 1;
    char *pattern = text_format("%s/[0-9]*.csv", settings->record ? settings->record : "");
    char *catalog = text_format("%s/catalog.csv", settings->record ? settings->record : "");
    glob_t traces = {0};
    if (settings->record && !glob(pattern, 0, NULL, &traces))
        print_command("to size the heap for a hard disk",
                      WORDS("streamctl", "advise", traces.gl_pathv[traces.gl_pathc - 1],
                            "--catalog", catalog, "--device", "hdd",
                            settings->db ? "--db" : "--game",
                            settings->db ? settings->db : settings->game),
                      NULL);
    else if (shared->peak_loaded_bytes < run->daemon_bytes + LIBRARY_BYTES)
        log_line(NULL, "so far the game has loaded too little static sound to gain from streamd");
    else if (shared->measure)
        print_command("to run it that way", WORDS(self, "--drop-in"), rest);
    else if (shared->stored_sounds > shared->found_sounds)
        print_command("new sounds stayed in memory until they were stored; to see the whole saving",
                      WORDS(self, "--drop-in"), rest);
    else if (!settings->read_only && !settings->record)
        print_command("to record a trace for 'streamctl advise'",
                      WORDS(self, "--drop-in", "--record", "traces"), rest);
    globfree(&traces);
    free(catalog);
    free(pattern);
}

void summary_print(const run_facts_t *run)
{
    const drop_in_shared_t *shared = run->shared;
    if (!shared->contexts_created) {
        log_line(NULL, "the game opened no OpenAL context through streamd: check that its sound is "
                       "on, and that it uses a shared libopenal of this architecture");
        return;
    }
    log_line(NULL,
             "the game loaded %s of static sound in %" PRIu64
             " buffer%s, and played %s in %" PRIu64,
             text_of_size(shared->peak_loaded_bytes).text, (uint64_t)shared->peak_sounds,
             shared->peak_sounds == 1 ? "" : "s", text_of_size(shared->played_bytes).text,
             (uint64_t)shared->played_sounds);
    print_memory(run);
    log_line(NULL, "plays that %s late: %" PRIu64 " of %" PRIu64,
             shared->measure ? "would have been" : "were", (uint64_t)shared->late_plays,
             (uint64_t)shared->plays);
    print_passed(shared);
    char example[DROP_IN_NAME_BYTES];
    snprintf(example, sizeof example, "%.*s", DROP_IN_NAME_BYTES - 1, shared->example);
    if (*example)
        print_command("to hear a sound",
                      WORDS(run->arguments[0], "--read-only", "on", "--assets", shared->folder,
                            "--", "streamctl", "play", example),
                      NULL);
    print_next_step(run);
}

json_t *summary_json(const run_facts_t *run)
{
    const drop_in_shared_t *shared = run->shared;
    const struct {
        const char *key;
        uint64_t value;
    } figures[] = {
        {"budget_bytes", run->settings->budget},
        {"loaded_bytes", shared->peak_loaded_bytes},
        {"loaded_sounds", shared->peak_sounds},
        {"played_bytes", shared->played_bytes},
        {"played_sounds", shared->played_sounds},
        {"plays", shared->plays},
        {"late_plays", shared->late_plays},
        {"peak_bytes_per_second", shared->peak_bytes_per_second},
        {"game_bytes", game_bytes(run)},
        {"daemon_bytes", run->daemon_bytes},
        {"stored_sounds", shared->stored_sounds},
        {"found_sounds", shared->found_sounds},
        {"heap_read_bytes", shared->heap_bytes},
        {"file_read_bytes", shared->file_bytes},
    };
    json_t *passed = json_object();
    for (size_t i = 0; i < PASS_REASONS; i++)
        json_object_set_new(passed, reasons[i].key, json_integer((json_int_t)shared->passed[i]));
    json_t *summary = json_pack("{so}", "passed", passed);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_object_set_new(summary, figures[i].key, json_integer((json_int_t)figures[i].value));
    return summary;
}
