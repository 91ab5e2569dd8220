#include "daemon/server/rule_files.h"

#include "base/memory.h"
#include "daemon/core/inspect.h"
#include "schema/names.h"

#define NAMES_PER_TICK 32

static void consider_name(const char *name, void *user)
{
    rule_files_t *files = user;
    if (rule_expects(rule_set_apply(&files->listed, name)))
        name_list_add(&files->found, name);
}

static void run_listing(task_t *task)
{
    rule_files_t *files = CONTAINER_OF(task, rule_files_t, task);
    assets_each_name(files->assets, consider_name, files);
}

static void finish_listing(task_t *task)
{
    rule_files_t *files = CONTAINER_OF(task, rule_files_t, task);
    rule_set_clear(&files->listed);
    files->listing = false;
}

static void start_listing(rule_files_t *files)
{
    files->changed = false;
    for (size_t i = 0; i < files->set.count; i++)
        files->listing |= rule_expects(files->set.rules[i]);
    if (!files->listing)
        return;
    rule_set_replace(&files->listed, files->set.rules, files->set.count);
    files->task = (task_t){run_listing, .finish = finish_listing};
    worker_submit(files->loader, &files->task);
}

static bool is_mono(const rule_set_t *set, const char *name)
{
    return rule_set_apply(set, name).channels == CHANNELS_MONO;
}

static void reload_for_channels(rule_files_t *files, const rule_set_t *before)
{
    const core_asset_t *asset;
    for (size_t i = 0; (asset = core_asset_at(files->core, i)); i++) {
        const char *name = core_asset_name(asset);
        const asset_format_t *format = core_asset_format(asset);
        bool was_mono = is_mono(before, name);
        if (was_mono != is_mono(&files->set, name) &&
            (!format || (was_mono ? format->channels : format->channels > 1)))
            files->reload(name, files->user);
    }
}

/* Keeps the rules from before if memory runs out. */
static void replace_rules(rule_files_t *files, const rule_t *rules, size_t count)
{
    rule_set_t before = files->set, made = {0};
    if (!rule_set_replace(&made, rules, count))
        return;
    files->set = made;
    core_set_rules(files->core, rules, count);
    if (assets_set_rules(files->assets, rules, count))
        reload_for_channels(files, &before);
    rule_set_clear(&before);
}

void rule_files_set(rule_files_t *files, const rule_t *first, size_t first_count,
                    const rule_t *later, size_t later_count)
{
    size_t count = first_count + later_count;
    rule_t *rules = NEW_ARRAY(rule_t, count); /* which borrow their globs */
    for (size_t i = 0; rules && i < count; i++)
        rules[i] = i < first_count ? first[i] : later[i - first_count];
    if (rules)
        replace_rules(files, rules, count);
    files->changed = true;
    memory_free(rules);
}

void rule_files_offer(rule_files_t *files, const char *name)
{
    streamd_status status;
    if (name_is_valid_asset(name) && rule_expects(rule_set_apply(&files->set, name)))
        core_asset(files->core, name, &status);
}

bool rule_files_tick(rule_files_t *files)
{
    name_list_t *found = &files->found;
    if (files->listing)
        return false;
    streamd_status status;
    for (size_t i = 0; i < NAMES_PER_TICK && found->next < found->count; i++)
        core_asset(files->core, found->names[found->next++], &status);
    if (found->next < found->count)
        return true;
    name_list_clear(found);
    if (files->changed)
        start_listing(files);
    return false;
}

void rule_files_free(rule_files_t *files)
{
    name_list_clear(&files->found);
    rule_set_clear(&files->set);
}
