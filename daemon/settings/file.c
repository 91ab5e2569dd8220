/* Reads settings from an INI file. Sections only group them, except for [rules], whose keys are
 * globs. The first mistake ends the reading, and its message names the line.
 *
 * inih is not used: outside Debian, its lines end at 200 bytes, which a path may pass. */
#include "daemon/settings/settings.h"

#include "base/nearest.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MAX_LINE_BYTES 8192
#define MAX_LINES 100000
#define BLANKS " \t\v\f"
#define NO_BREAK_SPACE "\xc2\xa0"

typedef struct reading {
    settings_t *settings;
    FILE *file;
    const char *folder;
    int line;
    bool in_rules;
    bool began;      /* a setting or a section has been seen */
    failure_t cause; /* empty until there is a mistake */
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
           (latency_parse(word, &(streamd_latency){0}) ||
            residency_parse(word, &(residency_t){0}) || store_parse(word, &(streamd_store){0}));
}

/* False at the end of the file, or with a cause. A line ends with LF, CR or both. */
static bool read_line(reading_t *reading, char line[MAX_LINE_BYTES + 1])
{
    size_t length = 0;
    int c;
    reading->line++;
    while ((c = getc(reading->file)) != EOF && c != '\n' && c != '\r') {
        if (!c)
            return FAIL(&reading->cause, "this is not UTF-8 text: save it as UTF-8");
        if (length == MAX_LINE_BYTES)
            return FAIL(&reading->cause, "the line is over %d bytes long", MAX_LINE_BYTES);
        line[length++] = (char)c;
    }
    line[length] = '\0';
    if (c == EOF && !length)
        return false;
    if (c == '\r' && (c = getc(reading->file)) != '\n')
        ungetc(c, reading->file);
    return reading->line <= MAX_LINES ||
           FAIL(&reading->cause, "a settings file has at most %d lines", MAX_LINES);
}

/* Takes off the blanks around the text, and then a pair of quotes. */
static char *bare(char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length && strchr(BLANKS, text[length - 1]))
        length--;
    bool quoted = length >= 2 && strchr("\"'", *text) && text[length - 1] == *text;
    text[length - quoted] = '\0';
    return text + quoted;
}

static bool take_pair(reading_t *reading, const char *key, const char *value)
{
    if (reading->in_rules)
        return settings_add_rule(reading->settings, key, value, &reading->cause);
    if (strpbrk(key, "/\\*"))
        return FAIL(&reading->cause, "'%s' looks like a rule: put it under [rules]", key);
    return settings_set(reading->settings, key, value, reading->folder, &reading->cause);
}

static bool take_line(reading_t *reading, char *line)
{
    mend_spaces(line);
    line += strncmp(line, "\xef\xbb\xbf", 3) ? 0 : 3;
    line += strspn(line, BLANKS);
    if (!*line || strchr(";#", *line) || (!reading->began && is_title(line)))
        return true;
    reading->began = true;
    if (has_doubtful_comment(line))
        return FAIL(&reading->cause, "' ;' starts a comment: put a comma between a rule's words, "
                                     "or start the comment with '#'");
    /* Inside a word, ';' and '#' are part of it. */
    for (char *at = line + 1; *at; at++)
        if (strchr(";#", *at) && strchr(BLANKS, at[-1])) {
            *at = '\0';
            break;
        }
    char *mark = strpbrk(line, *line == '[' ? "]" : "=:");
    if (!mark)
        return FAIL(&reading->cause,
                    "expected 'name = value' or '[section]'; start a comment with '#'");
    *mark = '\0';
    if (*line != '[')
        return take_pair(reading, bare(line), bare(mark + 1));
    char *section = bare(line + 1);
    section[strcspn(section, BLANKS)] = '\0';
    reading->in_rules = !strcasecmp(section, "rules");
    return true;
}

bool settings_read(settings_t *settings, const char *path, failure_t *failure)
{
    reading_t reading = {.settings = settings, .file = fopen(path, "rbe")};
    if (!reading.file)
        return FAIL(failure, "cannot read the settings file %s: %s", path, strerror(errno));
    char *full_path = realpath(path, NULL);
    reading.folder = full_path ? dirname(full_path) : NULL;
    char line[MAX_LINE_BYTES + 1];
    while (read_line(&reading, line) && take_line(&reading, line))
        continue;
    int error = ferror(reading.file) ? errno : 0;
    fclose(reading.file);
    free(full_path);
    if (error)
        return FAIL(failure, "cannot read the settings file %s: %s", path, strerror(error));
    return !*reading.cause.text ||
           FAIL(failure, "%s:%d: %s", path, reading.line, reading.cause.text);
}
