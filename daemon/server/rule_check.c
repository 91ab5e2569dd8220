#include "daemon/server/rule_check.h"

#include "base/memory.h"
#include "daemon/core/inspect.h"
#include "schema/names.h"

#include <stdlib.h>

typedef struct measured {
    uint64_t id;
    asset_format_t format;
} measured_t;

static const measured_t *measure(rule_check_t *check, const char *name)
{
    measured_t *file = id_map_find(&check->formats, name_id(name));
    source_t *source = NULL;
    asset_format_t format;
    if (file || assets_open(check->rules->assets, name, STREAMD_KIND_AUTO, VARIANT_EXACT, &source,
                            &format, &(failure_t){""}) != STREAMD_OK)
        return file;
    source_close(source);
    if ((file = id_map_add_new(&check->formats, name_id(name), sizeof *file)))
        file->format = format;
    return file;
}

static void consider_name(const char *name, void *user)
{
    rule_check_t *check = user;
    rule_t applied = rule_set_apply(&check->checked, name);
    const measured_t *file = !check->cancelled && crowding_needs(&check->crowding, applied)
                                 ? measure(check, name)
                                 : NULL;
    if (file)
        crowding_add(&check->crowding, name, applied, file->format);
}

static void run_check(task_t *task)
{
    rule_check_t *check = CONTAINER_OF(task, rule_check_t, task);
    assets_each_name(check->rules->assets, consider_name, check);
}

static void finish_check(task_t *task)
{
    rule_check_t *check = CONTAINER_OF(task, rule_check_t, task);
    char *warning = crowding_finish(&check->crowding);
    if (warning && !check->cancelled && (!check->warning || strcmp(warning, check->warning) != 0))
        log_limited(check->log, "warning: %s", warning);
    free(check->warning);
    check->warning = warning;
    rule_set_clear(&check->checked);
    check->running = false;
}

void rule_check_tick(rule_check_t *check)
{
    const rule_files_t *rules = check->rules;
    if (!check->wanted || check->running || rules->listing)
        return;
    check->wanted = false;
    for (size_t i = 0; i < rules->set.count; i++)
        check->running |= rules->set.rules[i].residency == RESIDENCY_ALWAYS;
    if (!check->running) {
        rule_check_free(check);
        return;
    }
    core_status_t core;
    core_get_status(rules->core, &core);
    check->crowding = (crowding_t){core.budget_bytes, .store = check->store};
    rule_set_replace(&check->checked, rules->set.rules, rules->set.count);
    check->task = (task_t){run_check, .finish = finish_check};
    worker_submit(rules->loader, &check->task);
}

void rule_check_free(rule_check_t *check)
{
    id_map_clear(&check->formats, memory_free);
    free(check->warning);
    check->warning = NULL;
}
