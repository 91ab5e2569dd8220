#include "tools/bake/animation/options.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <string.h>

void words_add(words_t *words, char *word)
{
    RESERVE(words->items, words->capacity, words->count + 1);
    words->items[words->count++] = word;
}

bool words_match(const words_t *patterns, const char *name)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (strcmp(patterns->items[i], name) == 0 || fnmatch(patterns->items[i], name, 0) == 0)
            return true;
    return false;
}

void fail_unknown(failure_t *failure, const char *where, const char *kind, const nearest_t *nearest)
{
    if (nearest->best)
        failure_set(failure, "%s: there is no %s \"%s\"; did you mean \"%s\"?", where, kind,
                    nearest->typed, nearest->best);
    else
        failure_set(failure, "%s: there is no %s \"%s\"; a bake with --json lists the names", where,
                    kind, nearest->typed);
}
