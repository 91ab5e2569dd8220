#include "tools/simulator/precache.h"

#include "base/memory.h"

#include <stdlib.h>

bool precache_list_find(const machine_options_t *options, uint64_t context, precache_list_t *list,
                        failure_t *failure)
{
    machine_t *machine = machine_create(options);
    core_t *core = machine_core(machine);
    core_context_t *entered = core_enter(core, context);
    for (int64_t next_us = machine_tick(machine); !core_is_settled(core) && next_us != CORE_NEVER;
         next_us = machine_tick(machine))
        machine_advance(machine, next_us);

    /* Entering anew starts the context's clock again, so that the order is the one at entry. */
    core_leave(core, entered);
    core_enter(core, context);
    list->entries = core_list_plan(core, &list->count);
    for (plan_entry_t *entry = list->entries; entry < list->entries + list->count; entry++) {
        entry->name = text_copy(entry->name);
        entry->sibling = entry->sibling ? text_copy(entry->sibling) : NULL;
    }
    return machine_destroy(machine, failure);
}

void precache_list_clear(precache_list_t *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free((char *)list->entries[i].name);
        free((char *)list->entries[i].sibling);
    }
    free(list->entries);
    *list = (precache_list_t){0};
}

const char *plan_form_name(plan_form_t form)
{
    return form == FORM_WHOLE ? "whole" : form == FORM_HEAD ? "head" : "cache";
}

char *plan_entry_reason(const plan_entry_t *entry)
{
    switch (entry->reason) {
    case REASON_THIS_CONTEXT:
        if (entry->first_use_s >= 0)
            return text_format("used here %.3g times a minute, first after %.1f s",
                               entry->context_rate * 60, entry->first_use_s);
        return text_format("used here %.3g times a minute", entry->context_rate * 60);
    case REASON_NEXT_CONTEXT:
        return text_copy("used in a context that often comes next");
    case REASON_DECLARED:
        return text_copy("declared, and not used here yet");
    case REASON_ALL_CONTEXTS:
        return text_copy("used or declared in other contexts");
    case REASON_THIS_RUN:
        return text_copy("used in this run");
    case REASON_SIBLING:
        return text_format("a variation of %s", entry->sibling);
    case REASON_RULE:
        break;
    }
    return text_copy("a rule asks for it");
}
