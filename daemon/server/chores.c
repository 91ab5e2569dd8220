#include "daemon/server/chores.h"

#include "schema/names.h"

#include <stdlib.h>

#define NAMES_PER_TICK 256
#define CACHE_FILLERS 2

typedef struct listing {
    task_t task;
    server_t *server;
    rule_t *rules; /* its own copy; with none, it lists sounds */
    size_t rule_count;
    char **names;
    size_t count, capacity;
    size_t next;
    bool listed;
    unsigned fillers;
} listing_t;

typedef struct filler {
    task_t task;
    listing_t *listing;
    const char *name;
    source_t *source;
    asset_format_t format;
    bool finished;
    streamd_status status;
    failure_t failure;
} filler_t;

static void free_listing(listing_t *listing)
{
    if (!listing)
        return;
    for (size_t i = 0; i < listing->count; i++)
        free(listing->names[i]);
    free(listing->names);
    rules_free(listing->rules, listing->rule_count);
    free(listing);
}

static void consider_name(const char *name, void *user)
{
    listing_t *listing = user;
    if (!(listing->rules ? rule_expects(rules_apply(listing->rules, listing->rule_count, name))
                         : name_has_sound_extension(name)) ||
        !name_is_valid_asset(name))
        return;
    RESERVE(listing->names, listing->capacity, listing->count + 1);
    listing->names[listing->count++] = text_copy(name);
}

static void run_listing(task_t *task)
{
    listing_t *listing = CONTAINER_OF(task, listing_t, task);
    assets_each_name(listing->server->assets, consider_name, listing);
}

static listing_t *new_listing(server_t *server, void (*done)(task_t *task))
{
    listing_t *listing = NEW(listing_t);
    listing->task = (task_t){.run = run_listing, .finish = done};
    listing->server = server;
    return listing;
}

static void finish_rule_listing(task_t *task)
{
    CONTAINER_OF(task, listing_t, task)->listed = true;
}

static void start_rule_listing(server_t *server)
{
    server->rules_changed = false;
    bool expecting = false;
    for (size_t i = 0; i < server->rule_count; i++)
        expecting |= rule_expects(server->rules[i]);
    if (!expecting)
        return;
    listing_t *listing = server->rule_listing = new_listing(server, finish_rule_listing);
    listing->rule_count = server->rule_count;
    listing->rules = NEW_ARRAY(rule_t, server->rule_count);
    rules_copy(listing->rules, server->rules, server->rule_count);
    worker_submit(server->loader, &listing->task);
}

void chores_apply_rules(server_t *server, const rule_list_t *overrides)
{
    const settings_t *settings = server->settings;
    rules_free(server->rules, server->rule_count);
    server->rule_count = settings->rule_count + overrides->count;
    server->rules = NEW_ARRAY(rule_t, server->rule_count);
    rules_copy(rules_copy(server->rules, settings->rules, settings->rule_count), overrides->rules,
               overrides->count);
    core_set_rules(server->core, server->rules, server->rule_count);
    server->rules_changed = true;
}

void chores_offer_to_rules(server_t *server, const char *name)
{
    streamd_status status;
    if (name_is_valid_asset(name) &&
        rule_expects(rules_apply(server->rules, server->rule_count, name)))
        core_asset(server->core, name, &status);
}

bool chores_tick(server_t *server)
{
    listing_t *listing = server->rule_listing;
    if (listing && listing->listed) {
        streamd_status status;
        for (size_t i = 0; i < NAMES_PER_TICK && listing->next < listing->count; i++)
            core_asset(server->core, listing->names[listing->next++], &status);
        if (listing->next < listing->count)
            return true;
        free_listing(listing);
        server->rule_listing = NULL;
    }
    if (server->rules_changed && !server->rule_listing)
        start_rule_listing(server);
    return false;
}

/* One slice at a time, so that the game's loads get their turns at the device. */
static void run_filler(task_t *task)
{
    filler_t *filler = CONTAINER_OF(task, filler_t, task);
    assets_t *assets = filler->listing->server->assets;
    if (!filler->source)
        filler->status = assets_open(assets, filler->name, STREAMD_KIND_SOUND, &filler->source,
                                     &filler->format, &filler->failure);
    if (filler->status == STREAMD_OK)
        filler->status =
            assets_prepare(assets, filler->source, &filler->finished, &filler->failure);
}

static void advance_filler(task_t *task)
{
    filler_t *filler = CONTAINER_OF(task, filler_t, task);
    listing_t *listing = filler->listing;
    server_t *server = listing->server;
    cache_fill_t *fill = &server->cache_fill;
    if (filler->name && (filler->finished || filler->status < 0 || server->stopping)) {
        if (filler->status < 0)
            server_complain(server, "%s", filler->failure.text);
        fill->done++;
        fill->failed += filler->status < 0;
        fill->bytes += filler->status < 0 ? 0 : filler->format.bytes;
        source_close(filler->source);
        *filler = (filler_t){.task = filler->task, .listing = listing};
    }
    if (!filler->name && listing->next < listing->count && !server->stopping)
        filler->name = listing->names[listing->next++];
    if (filler->name) {
        worker_submit(server->loader, task);
        return;
    }
    free(filler);
    if (--listing->fillers)
        return;
    free_listing(listing);
    fill->running = false;
    server->trim_at_us = clock_now_us();
}

static void start_fillers(task_t *task)
{
    listing_t *listing = CONTAINER_OF(task, listing_t, task);
    listing->server->cache_fill.total = listing->count;
    /* Decoding gains from a second thread, but a modelled device would only seek more. */
    unsigned fillers = listing->fillers = listing->server->settings->device ? 1 : CACHE_FILLERS;
    while (fillers--) {
        filler_t *filler = NEW(filler_t);
        filler->task = (task_t){.run = run_filler, .finish = advance_filler};
        filler->listing = listing;
        advance_filler(&filler->task);
    }
}

void chores_fill_cache(server_t *server)
{
    if (server->cache_fill.running)
        return;
    server->cache_fill = (cache_fill_t){.running = true};
    worker_submit(server->loader, &new_listing(server, start_fillers)->task);
}

void chores_free(server_t *server)
{
    free_listing(server->rule_listing);
    rules_free(server->rules, server->rule_count);
}
