#include "daemon/server/rule_files.h"

#include "base/memory.h"
#include "schema/names.h"

#define NAMES_PER_TICK 256

static void consider_name(const char *name, void *user)
{
    rule_files_t *files = user;
    if (rule_expects(rules_apply(files->listed_rules, files->listed_count, name)))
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
    rules_free(files->listed_rules, files->listed_count);
    files->listing = false;
}

static void start_listing(rule_files_t *files)
{
    files->changed = false;
    for (size_t i = 0; i < files->count; i++)
        files->listing |= rule_expects(files->rules[i]);
    if (!files->listing)
        return;
    files->listed_count = files->count;
    files->listed_rules = NEW_ARRAY(rule_t, files->count);
    rules_copy(files->listed_rules, files->rules, files->count);
    files->task = (task_t){run_listing, .finish = finish_listing};
    worker_submit(files->loader, &files->task);
}

void rule_files_set(rule_files_t *files, const rule_t *first, size_t first_count,
                    const rule_t *later, size_t later_count)
{
    rules_free(files->rules, files->count);
    files->count = first_count + later_count;
    files->rules = NEW_ARRAY(rule_t, files->count);
    rules_copy(rules_copy(files->rules, first, first_count), later, later_count);
    core_set_rules(files->core, files->rules, files->count);
    files->changed = true;
}

void rule_files_offer(rule_files_t *files, const char *name)
{
    streamd_status status;
    if (name_is_valid_asset(name) && rule_expects(rules_apply(files->rules, files->count, name)))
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
    rules_free(files->rules, files->count);
}
