#include "daemon/embed/options.h"

#include "base/memory.h"
#include "schema/sized.h"
#include "schema/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool set_pair(settings_t *settings, const char *pair, failure_t *failure)
{
    const char *equals = strchr(pair, '=');
    if (!equals)
        return FAIL(failure, "the setting '%s' has no '=': write it as name=value", pair);
    int length = (int)(equals - pair);
    while (length && pair[length - 1] == ' ')
        length--;
    char *name = text_format("%.*s", length, pair);
    if (!name)
        return FAIL(failure, OUT_OF_MEMORY);
    bool set = settings_set(settings, name, equals + 1 + strspn(equals + 1, " "), NULL, failure);
    memory_free(name);
    return set;
}

static bool add_callback_root(settings_t *settings, const streamd_root *given, failure_t *failure)
{
    const streamd_root *root = SIZED_TAKE(streamd_root, given, list);
    size_t number = settings->callback_root_count;
    if (!root->find || !root->read)
        return FAIL(failure, "roots[%zu] lacks a callback: give both find and read", number);
    if (!RESERVE(settings->callback_roots, settings->callback_root_capacity, number + 1))
        return FAIL(failure, OUT_OF_MEMORY);
    settings->callback_roots[settings->callback_root_count++] = *root;
    return true;
}

static bool check_heap(const streamd_embed_options *options, const settings_t *settings,
                       failure_t *failure)
{
    if ((uintptr_t)options->heap % HEAP_UNIT)
        return FAIL(failure, "heap is not aligned to %d bytes: give an address that is", HEAP_UNIT);
    if (options->heap && settings->budget > options->budget_bytes)
        return FAIL(failure,
                    "heap needs its size in budget_bytes, which the setting budget may not exceed");
    return true;
}

bool options_to_settings(const streamd_embed_options *options, settings_t *settings,
                         failure_t *failure)
{
    *settings = settings_default();
    settings->watch = options->watch;
    settings->read_only = options->read_only;
    if ((unsigned)options->store > STREAMD_STORE_COMPACT)
        return FAIL(failure, "store is %d: give STREAMD_STORE_EXACT or STREAMD_STORE_COMPACT",
                    (int)options->store);
    settings->store = options->store ? options->store : settings->store;
    char budget[24];
    snprintf(budget, sizeof budget, "%" PRIu64, options->budget_bytes);
    const char *const fields[][2] = {{"budget", options->budget_bytes ? budget : NULL},
                                     {"game", options->game},
                                     {"db", options->db},
                                     {"profile", options->profile},
                                     {"cache", options->cache},
                                     {"shipped-cache", options->shipped_cache}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i][1] && !settings_set(settings, fields[i][0], fields[i][1], NULL, failure))
            return false;
    for (const char *const *root = options->assets; root && *root; root++)
        if (!settings_set(settings, "assets", *root, NULL, failure))
            return false;
    for (const streamd_root *const *root = options->roots; root && *root; root++)
        if (!add_callback_root(settings, *root, failure))
            return false;
    for (const char *const *file = options->declare; file && *file; file++)
        if (!settings_set(settings, "declare", *file, NULL, failure))
            return false;
    for (const char *const *pair = options->settings; pair && *pair; pair++)
        if (!set_pair(settings, *pair, failure))
            return false;
    if (settings->socket && !options->listen)
        return FAIL(failure, "an embedded daemon has no socket unless it listens: set the option "
                             "listen, or leave that setting out");
    return (settings->root_count || settings->callback_root_count ||
            settings_set(settings, "assets", ".", NULL, failure)) &&
           check_heap(options, settings, failure) && settings_check(settings, failure);
}
