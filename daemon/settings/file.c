/* Reads settings from an INI file. Sections only group them, except for [rules], whose keys are
 * globs. The first mistake ends the reading, and its message names the line. */
#include "daemon/settings/settings.h"

#include "base/memory.h"
#include "base/nearest.h"

#include <errno.h>
#include <ini.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_LINE_BYTES 8192
#define MAX_LINES 100000
#define NO_BREAK_SPACE "\xc2\xa0"

typedef struct reading {
    settings_t *settings;
    FILE *file;
    const char *folder;
    int line;
    bool began; /* a setting or a section has been seen */
    bool failed;
    failure_t cause;
} reading_t;

/* Text above everything else is a title, unless it looks like a setting that lacks its '='. */
static bool is_title(const char *line)
{
    char word[32];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(line, " \t:=\n"), line);
    nearest_t nearest = {.typed = word};
    for (const setting_t *setting = setting_table; setting->name; setting++)
        nearest_offer(&nearest, setting->name);
    return *line == '=' ||
           (!strchr(line, '=') && *line != '[' && (!nearest.best || nearest.distance > 1));
}

/* Text pasted from a page or a chat has no-break spaces. One inside a word may be a file name's. */
static void mend_spaces(char *line)
{
    for (char *at = line; (at = strstr(at, NO_BREAK_SPACE)); at += 2) {
        const char *after = at + 2;
        while (!strncmp(after, NO_BREAK_SPACE, 2))
            after += 2;
        if (at == line || strchr(" \t=:,[", at[-1]) || strchr(" \t=:,;#]", *after))
            at[0] = at[1] = ' ';
    }
}

/* "low;always" is two words, so "low ; always" may not have been meant as one and a comment. */
static bool has_doubtful_comment(const char *line)
{
    const char *mark = strstr(line, " ;");
    char word[16], more[2];
    return mark && mark > line + strcspn(line, "=:") &&
           sscanf(mark + 2, "%15s %1s", word, more) == 1 &&
           (latency_parse(word, &(streamd_latency){0}) || residency_parse(word, &(residency_t){0}));
}

static char *read_line(char *line, int size, void *user)
{
    reading_t *reading = user;
    int length = 0;
    int c = 0;
    while (!reading->failed && (c = getc(reading->file)) != EOF && c != '\n' && c != '\r') {
        if (!c)
            reading->failed = !FAIL(&reading->cause, "this is not UTF-8 text: save it as UTF-8");
        else if (length + 2 >= size)
            reading->failed = !FAIL(&reading->cause, "the line is over %d bytes long", size - 3);
        else
            line[length++] = (char)c;
    }
    if (c == '\r' && (c = getc(reading->file)) != '\n')
        ungetc(c, reading->file);
    line[length] = '\0';
    if (!reading->failed && c == EOF && !length)
        return NULL;
    if (++reading->line > MAX_LINES)
        reading->failed = !FAIL(&reading->cause, "a settings file has at most %d lines", MAX_LINES);

    mend_spaces(line);
    const char *text = line + (strncmp(line, "\xef\xbb\xbf", 3) ? 0 : 3);
    text += strspn(text, " \t");
    if (!reading->began && is_title(text)) {
        *line = '\0';
    } else if (!reading->failed && *text && !strchr(";#", *text)) {
        reading->began = true;
        if (has_doubtful_comment(text))
            reading->failed = !FAIL(&reading->cause, "' ;' starts a comment: put a comma between a "
                                                     "rule's words, or start the comment with '#'");
    }
    return reading->failed ? NULL : line;
}

static char *unquoted(const char *text)
{
    size_t length = strlen(text);
    bool quoted = length >= 2 && strchr("\"'", *text) && text[length - 1] == *text;
    return quoted ? text_format("%.*s", (int)length - 2, text + 1) : text_copy(text);
}

static int take_pair(void *user, const char *section, const char *raw_key, const char *raw_value)
{
    reading_t *reading = user;
    char *name = text_copy(section + strspn(section, " \t"));
    char *key = unquoted(raw_key);
    char *value = unquoted(raw_value);
    name[strcspn(name, " \t")] = '\0';
    settings_t *settings = reading->settings;
    if (!strcasecmp(name, "rules"))
        reading->failed = !settings_add_rule(settings, key, value, &reading->cause);
    else if (strpbrk(key, "/\\*"))
        reading->failed =
            !FAIL(&reading->cause, "'%s' looks like a rule: put it under [rules]", key);
    else
        reading->failed = !settings_set(settings, key, value, reading->folder, &reading->cause);
    free(name);
    free(key);
    free(value);
    return !reading->failed;
}

bool settings_read(settings_t *settings, const char *path, failure_t *failure)
{
    reading_t reading = {.settings = settings, .file = fopen(path, "rbe")};
    if (!reading.file)
        return FAIL(failure, "cannot read the settings file %s: %s", path, strerror(errno));
    char *full_path = realpath(path, NULL);
    reading.folder = full_path ? dirname(full_path) : NULL;

    ini_max_line = MAX_LINE_BYTES;
    ini_allow_multiline = false;
    ini_stop_on_first_error = true;
    ini_inline_comment_prefixes = ";#";
    int bad_line = ini_parse_stream(read_line, &reading, take_pair, &reading);
    int error = ferror(reading.file) ? errno : 0;
    fclose(reading.file);
    free(full_path);
    if (error)
        return FAIL(failure, "cannot read the settings file %s: %s", path, strerror(error));
    if (!reading.failed && !bad_line)
        return true;
    return FAIL(failure, "%s:%d: %s", path, reading.line,
                reading.failed
                    ? reading.cause.text
                    : "expected 'name = value' or '[section]'; start a comment with '#'");
}
