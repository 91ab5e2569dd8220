#include "tools/streamctl/tuning/settings_file.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

bool settings_file_may_replace(const char *path, failure_t *failure)
{
    struct stat status;
    const char *dot = strrchr(path, '.');
    return stat(path, &status) || (S_ISREG(status.st_mode) && !status.st_size) ||
           (S_ISREG(status.st_mode) && dot && !strcasecmp(dot, ".ini")) ||
           FAIL(failure, "%s exists and is not an .ini file: name another", path);
}

/* A key cannot hold the marks that end it, so those are matched by '?'. */
static void write_rule(FILE *out, const rule_t *rule)
{
    const char *glob = rule->glob;
    const char *quote = strchr("[;#\"' ", *glob) || glob[strlen(glob) - 1] == ' ' ? "\"" : "";
    fputs(quote, out);
    for (const char *at = glob; *at; at++) {
        bool starts_comment = at > glob && at[-1] == ' ' && strchr(";#", *at);
        fputc(strchr("=:", *at) || (unsigned char)*at < ' ' || starts_comment ? '?' : *at, out);
    }
    char *words = rule_words(rule);
    fprintf(out, "%s = %s\n", quote, words);
    free(words);
}

/* The device is left out: in the daemon's settings, it would slow real reads. */
static void write_settings(FILE *out, const scenario_t *scenario, const changes_t *changes)
{
    const settings_t *settings = &scenario->settings;
    size_t roots = settings->root_count, rules = settings->rule_count;
    size_t files = settings->declare_count;
    if (scenario->config) {
        files = scenario_count_flags(scenario, "declare");
        roots = scenario_count_flags(scenario, "assets");
        rules = scenario_count_flags(scenario, "rule");
    }
    fprintf(out, "# From 'streamctl tune', for --device %s\n[streamd]\n",
            scenario->simulation.machine.device.name);
    char *budget = budget_word(changes_budget(changes, settings->budget));
    fprintf(out, "budget = %s\nstore = %s\n", budget,
            store_name(changes_compact(changes) ? STREAMD_STORE_COMPACT : settings->store));
    free(budget);
    for (size_t i = settings->root_count - roots; i < settings->root_count; i++)
        fprintf(out, "assets = %s\n", settings->roots[i]);
    for (size_t i = settings->declare_count - files; i < settings->declare_count; i++)
        fprintf(out, "declare = %s\n", settings->declare[i]);
    if (settings->profile)
        fprintf(out, "profile = %s\n", settings->profile);
    const latency_classes_t *ms = &settings->latencies;
    if (!scenario->config && memcmp(ms, &LATENCY_CLASSES_DEFAULT, sizeof *ms) != 0)
        fprintf(out, "low-ms = %u\nmed-ms = %u\nhigh-ms = %u\n", ms->low_ms, ms->med_ms,
                ms->high_ms);

    fputs("\n[rules]\n", out);
    for (size_t i = settings->rule_count - rules; i < settings->rule_count; i++)
        write_rule(out, &settings->rules[i]);
    for (const change_t *each = changes->items; each < changes->items + changes->count; each++)
        if (!each->budget && !each->rule.store)
            write_rule(out, &each->rule);
}

static bool share_folder(const char *a, const char *b)
{
    char *full_a = realpath(a, NULL), *full_b = realpath(b, NULL);
    bool same = full_a && full_b && !strcmp(dirname(full_a), dirname(full_b));
    free(full_a);
    free(full_b);
    return same;
}

bool settings_file_write(const char *path, const scenario_t *scenario, const changes_t *changes,
                         failure_t *failure)
{
    bytes_t original = {0};
    if (scenario->config && !file_append(&original, scenario->config, failure)) {
        free(original.data);
        return false;
    }
    /* It may replace the original, so it appears whole or not at all. */
    char *draft = text_format("%s.new", path);
    FILE *out = fopen(draft, "wxe");
    bool written = out;
    if (out) {
        if (original.size)
            fprintf(out, "%.*s\n", (int)original.size, original.data);
        write_settings(out, scenario, changes);
        written = !ferror(out);
        written = !fclose(out) && written && !rename(draft, path);
    }
    if (!written)
        failure_set(failure, "cannot write %s: %s", out ? path : draft, strerror(errno));
    if (!written && out)
        remove(draft);
    if (written && scenario->config && !share_folder(path, scenario->config))
        log_line(NULL,
                 "warning: %s begins with a copy of %s; correct any relative paths in it, "
                 "since it is in another folder",
                 path, scenario->config);
    free(draft);
    free(original.data);
    return written;
}
