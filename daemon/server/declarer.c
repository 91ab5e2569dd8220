#include "daemon/server/declarer.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/stats/declared.h"
#include "schema/names.h"

#include <stdlib.h>

static void count_declarations(declarer_t *declarer)
{
    declarer->asset_count = declarer->of_files.assets.count + declarer->of_games.assets.count;
    declarer->glob_count = declarer->of_files.globs.count + declarer->of_games.globs.count;
}

bool declarer_read(declarer_t *declarer, const settings_t *settings, failure_t *failure)
{
    /* The statistics report a profile that cannot be read, and the daemon goes on without it. */
    failure_t ignored;
    store_t *shipped = settings->profile ? store_open(&(store_options_t){.path = settings->profile},
                                                      NULL, &ignored)
                                         : NULL;
    declared_read(shipped, &declarer->of_files, &ignored);
    store_close(shipped);
    for (size_t i = 0; i < settings->declare_count; i++)
        if (!declarations_read(&declarer->of_files, settings->declare[i], failure))
            return false;
    count_declarations(declarer);
    declarer->waiting.lists_files = declarer->glob_count > 0;
    return true;
}

static void clear_work(declarer_work_t *work)
{
    declaration_rows_clear(&work->rows);
    name_list_clear(&work->new_files);
    for (size_t i = 0; i < work->profile_count; i++)
        profile_free(work->profiles[i]);
    memory_free(work->profiles);
    *work = (declarer_work_t){0};
}

/* ---- On a loader thread ---- */

static void note_change(declarer_t *declarer, declared_context_t *context)
{
    if (!id_map_find(&declarer->changed, context->id))
        id_map_add(&declarer->changed, context);
}

static void offer_to(declarer_t *declarer, declarations_t *declarations, const char *name)
{
    const declaration_list_t *assets = &declarations->assets;
    size_t before = assets->count;
    if (declarations->globs.count)
        declarations_offer_file(name, declarations);
    for (size_t i = before; i < assets->count; i++)
        note_change(declarer, assets->items[i]->context);
    declarer->overflowed |= before < DECLARATIONS_MAX && assets->count == DECLARATIONS_MAX;
}

static void offer_file(const char *name, void *user)
{
    declarer_t *declarer = user;
    offer_to(declarer, &declarer->of_files, name);
    offer_to(declarer, &declarer->of_games, name);
}

static void run_task(task_t *task)
{
    declarer_t *declarer = CONTAINER_OF(task, declarer_t, task);
    declarer_work_t *work = &declarer->taken;
    declarations_t *of_games = &declarer->of_games;
    if (work->ends_run)
        declarations_clear(of_games);
    for (size_t i = 0; i < work->rows.count; i++) {
        const struct declaration_row *row = &work->rows.items[i];
        memory_mark_t mark = memory_mark();
        if (declarations_add(of_games, row->context, row->asset, row->latency))
            note_change(declarer, id_map_find(&of_games->contexts, name_id(row->context)));
        else if (!memory_failed_since(mark))
            declarer->overflowed = true;
    }
    if (work->lists_files && (declarer->of_files.globs.count || of_games->globs.count))
        assets_each_name(declarer->host.assets, offer_file, declarer);
    for (size_t i = 0; i < work->new_files.count; i++)
        offer_file(work->new_files.names[i], declarer);
    for (size_t i = 0; i < work->profile_count; i++) {
        declarations_extend(of_games, work->profiles[i]);
        declarations_extend(&declarer->of_files, work->profiles[i]);
    }
    declaration_rows_clear(&work->rows);
    name_list_clear(&work->new_files);
}

/* ---- On the loop ---- */

static void give_profile(declarer_t *declarer, profile_t *profile)
{
    ++*declarer->host.profiles_given;
    core_set_time(declarer->host.core, clock_now_us());
    if (profile)
        core_give_profile(declarer->host.core, profile);
}

static bool has_changed(void *user, uint64_t context)
{
    const id_map_t *changed = user;
    return !context || id_map_find(changed, context);
}

/* A profile of this same task is up to date, so it is given after the others are outdated. */
static void finish_task(task_t *task)
{
    declarer_t *declarer = CONTAINER_OF(task, declarer_t, task);
    declarer_work_t *work = &declarer->taken;
    core_set_time(declarer->host.core, clock_now_us());
    if (declarer->changed.count)
        core_outdate_profiles(declarer->host.core, has_changed, &declarer->changed);
    id_map_clear(&declarer->changed, NULL);
    for (size_t i = 0; i < work->profile_count; i++)
        give_profile(declarer, work->profiles[i]);
    work->profile_count = 0;
    clear_work(work);
    if (declarer->overflowed)
        log_limited(declarer->host.log, DECLARATIONS_TOO_MANY, DECLARATIONS_MAX,
                    DECLARATIONS_MAX_GLOBS);
    count_declarations(declarer);
    declarer->busy = declarer->changing = declarer->overflowed = false;
}

static void save_rows(declarer_t *declarer)
{
    if (declarer->unsaved.count)
        stats_service_save_declarations(declarer->host.stats, &declarer->unsaved);
}

void declarer_add(declarer_t *declarer, const char *context, const char *asset, latency_t latency)
{
    declaration_rows_add(&declarer->waiting.rows, context, asset, latency);
    declaration_rows_add(&declarer->unsaved, context, asset, latency);
    declarer->waiting.lists_files |= declaration_is_glob(asset);
}

bool declarer_is_behind(const declarer_t *declarer)
{
    return declarer->changing || declarer->waiting.rows.count || declarer->waiting.lists_files;
}

static bool has_any(const declarer_t *declarer)
{
    return declarer->asset_count || declarer->glob_count || declarer_is_behind(declarer);
}

void declarer_end_run(declarer_t *declarer)
{
    save_rows(declarer);
    declarer->waiting.ends_run = has_any(declarer);
    declaration_rows_clear(&declarer->waiting.rows);
}

void declarer_offer_file(declarer_t *declarer, const char *name)
{
    if (!declarer->glob_count && !declarer->changing)
        return;
    if (name)
        name_list_add(&declarer->waiting.new_files, name);
    else
        declarer->waiting.lists_files = true;
}

void declarer_pass_profile(declarer_t *declarer, profile_t *profile)
{
    declarer_work_t *work = &declarer->waiting;
    if (!profile || !has_any(declarer)) {
        give_profile(declarer, profile);
    } else if (RESERVE(work->profiles, work->profile_capacity, work->profile_count + 1)) {
        work->profiles[work->profile_count++] = profile;
    } else {
        profile_free(profile);
        give_profile(declarer, NULL);
    }
}

void declarer_tick(declarer_t *declarer)
{
    declarer_work_t *work = &declarer->waiting;
    save_rows(declarer);
    if (declarer->busy || !(declarer_is_behind(declarer) || work->ends_run ||
                            work->new_files.count || work->profile_count))
        return;
    declarer->changing = declarer_is_behind(declarer);
    declarer->busy = true;
    declarer->taken = *work;
    *work = (declarer_work_t){0};
    declarer->task = (task_t){run_task, .finish = finish_task};
    worker_submit(declarer->host.loader, &declarer->task);
}

void declarer_free(declarer_t *declarer)
{
    clear_work(&declarer->waiting);
    declaration_rows_clear(&declarer->unsaved);
    declarations_clear(&declarer->of_files);
    declarations_clear(&declarer->of_games);
}
