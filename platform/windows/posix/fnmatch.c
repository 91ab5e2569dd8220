/* Rules are stored with the statistics, so they must match here just what they match on Linux. A
 * test compares this with glibc. Names and rules never have a backslash by now. */
#include "platform/windows/posix/fnmatch.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

typedef const unsigned char *text_t;

/* Takes a class such as [:digit:], if one is at `*at`. */
static bool take_class(text_t *at, unsigned char byte, bool *found)
{
    static const struct {
        const char *name;
        int (*has)(int byte);
    } classes[] = {{"[:alnum:]", isalnum}, {"[:alpha:]", isalpha}, {"[:blank:]", isblank},
                   {"[:cntrl:]", iscntrl}, {"[:digit:]", isdigit}, {"[:graph:]", isgraph},
                   {"[:lower:]", islower}, {"[:print:]", isprint}, {"[:punct:]", ispunct},
                   {"[:space:]", isspace}, {"[:upper:]", isupper}, {"[:xdigit:]", isxdigit}};
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
        size_t length = strlen(classes[i].name);
        if (!strncmp((const char *)*at, classes[i].name, length)) {
            *found |= byte < 128 && classes[i].has(byte);
            *at += length;
            return true;
        }
    }
    return false;
}

/* Returns what follows the pattern's first element if that matches the byte, or else NULL. */
static text_t match_one(text_t pattern, unsigned char byte)
{
    if (*pattern != '[')
        return *pattern == '?' || *pattern == byte ? pattern + 1 : NULL;
    bool negated = pattern[1] == '!' || pattern[1] == '^', found = false;
    text_t first = pattern + 1 + negated, at = first;
    while (*at && (*at != ']' || at == first)) {
        if (take_class(&at, byte, &found))
            continue;
        bool is_range = at[1] == '-' && at[2] != ']';
        if (is_range && !at[2] && !found && byte != *at)
            return NULL;
        is_range = is_range && at[2];
        found |= byte >= *at && byte <= at[is_range ? 2 : 0];
        at += is_range ? 3 : 1;
    }
    if (!*at) /* a bracket that is not closed stands for itself */
        return byte == '[' ? pattern + 1 : NULL;
    return found != negated ? at + 1 : NULL;
}

int fnmatch(const char *pattern, const char *name, int flags)
{
    (void)flags;
    text_t rule = (text_t)pattern, at = (text_t)name, after_star = NULL, retry = NULL;
    while (*at || *rule == '*') {
        text_t next = *rule == '*' ? NULL : match_one(rule, *at);
        if (*rule == '*') {
            after_star = ++rule;
            retry = at;
        } else if (next) {
            rule = next;
            at++;
        } else if (after_star) {
            rule = after_star;
            at = ++retry;
        } else {
            return FNM_NOMATCH;
        }
    }
    return *rule ? FNM_NOMATCH : 0;
}
