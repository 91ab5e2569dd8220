/* A context's pre-cache list, found by entering it on a modelled machine and seeing what the
 * planner loads. */
#ifndef STREAMD_SIMULATOR_PRECACHE_H
#define STREAMD_SIMULATOR_PRECACHE_H

#include "tools/simulator/machine.h"

/* It owns the entries and their names. */
typedef struct precache_list {
    plan_entry_t *entries;
    size_t count;
} precache_list_t;

/* The caller clears the list in any case. */
bool precache_list_find(const machine_options_t *options, uint64_t context, precache_list_t *list,
                        failure_t *failure);
void precache_list_clear(precache_list_t *list);

/* "whole", "head" or "cache". */
const char *plan_form_name(plan_form_t form);

/* Why the entry is in the list, as a phrase that the caller frees. */
char *plan_entry_reason(const plan_entry_t *entry);

#endif
