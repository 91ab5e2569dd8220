#include "daemon/core/types/glob_index.h"

#include "base/memory.h"
#include "schema/names.h"

#include <fnmatch.h>
#include <locale.h>
#include <stdlib.h>

#define EMPTY_PREFIX 1

typedef struct indexed_glob {
    const char *glob;
    size_t number;
} indexed_glob_t;

/* Two texts with one hash share a prefix_t, which only means that more globs are tried. */
typedef struct prefix {
    uint64_t hash;
    indexed_glob_t *globs; /* those whose literal part is all of this prefix */
    size_t count, capacity;
} prefix_t;

static void fold_into(char folded[NAME_MAX_BYTES + 1], const char *text)
{
    size_t length = strnlen(text, NAME_MAX_BYTES);
    for (size_t i = 0; i < length; i++)
        folded[i] = name_fold(text[i]);
    folded[length] = '\0';
}

bool rule_matches(const char *glob, const char *name)
{
    char folded_glob[NAME_MAX_BYTES + 1];
    char folded_name[NAME_MAX_BYTES + 1];
    fold_into(folded_glob, glob);
    fold_into(folded_name, name);
    /* '?' and ranges follow the locale, which is the game's when the daemon is embedded. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    locale_t before = uselocale(plain);
    /* A name with brackets in it must still match itself. */
    bool matches = !strcmp(folded_glob, folded_name) || !fnmatch(folded_glob, folded_name, 0);
    uselocale(before);
    freelocale(plain);
    return matches;
}

static uint64_t extend(uint64_t hash, char next)
{
    return ((hash ^ hash >> 32) + (unsigned char)name_fold(next)) * 0x9e3779b97f4a7c15U | 1;
}

static prefix_t *add_prefix(glob_index_t *index, uint64_t hash)
{
    prefix_t *prefix = id_map_find(&index->prefixes, hash);
    return prefix ? prefix : id_map_add_new(&index->prefixes, hash, sizeof *prefix);
}

static size_t count_globs(const glob_index_t *index, const char *literal, size_t length)
{
    uint64_t hash = EMPTY_PREFIX;
    for (size_t i = 0; i < length; i++)
        hash = extend(hash, literal[i]);
    const prefix_t *prefix = id_map_find(&index->prefixes, hash);
    return prefix ? prefix->count : 0;
}

/* Takes the longest literal part, unless many globs have that already, as a folder's name may. */
static size_t choose_literal(const glob_index_t *index, const char *glob, const char **literal)
{
    size_t best_length = 0;
    double best_score = 0;
    for (const char *at = glob; *at; at++) {
        size_t length = strcspn(at, "*?[");
        double score = (double)length / (double)(1 + count_globs(index, at, length));
        if (score > best_score) {
            best_score = score;
            best_length = length;
            *literal = at;
        }
        at += length;
        if (!*at)
            break;
        if (*at == '[' && strchr(at, ']'))
            at = strrchr(at, ']');
    }
    return best_length;
}

bool glob_index_add(glob_index_t *index, const char *glob, size_t number)
{
    const char *literal = glob;
    size_t length = choose_literal(index, glob, &literal);
    prefix_t *prefix = add_prefix(index, EMPTY_PREFIX);
    for (size_t i = 0; prefix && i < length; i++)
        prefix = add_prefix(index, extend(prefix->hash, literal[i]));
    if (!prefix || !RESERVE(prefix->globs, prefix->capacity, prefix->count + 1))
        return false;
    prefix->globs[prefix->count++] = (indexed_glob_t){glob, number};
    return true;
}

static void try_globs(const prefix_t *prefix, const char *name,
                      void (*visit)(size_t number, void *user), void *user)
{
    for (size_t i = 0; i < prefix->count; i++)
        if (rule_matches(prefix->globs[i].glob, name))
            visit(prefix->globs[i].number, user);
}

void glob_index_search(const glob_index_t *index, const char *name,
                       void (*visit)(size_t number, void *user), void *user)
{
    const prefix_t *empty = id_map_find(&index->prefixes, EMPTY_PREFIX);
    if (!empty)
        return;
    try_globs(empty, name, visit, user);
    for (const char *start = name; *start; start++) {
        const prefix_t *prefix = empty;
        for (const char *at = start;
             *at && (prefix = id_map_find(&index->prefixes, extend(prefix->hash, *at))); at++)
            try_globs(prefix, name, visit, user);
    }
}

static void free_prefix(void *object)
{
    memory_free(((prefix_t *)object)->globs);
    memory_free(object);
}

void glob_index_clear(glob_index_t *index)
{
    id_map_clear(&index->prefixes, free_prefix);
}
