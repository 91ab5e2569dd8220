#include "tools/streamctl/report/lists.h"

#include "base/memory.h"
#include "schema/names.h"
#include "tools/simulator/precache.h"
#include "tools/streamctl/progress.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

/* Once either is reached, only lists that were asked for are begun. */
#define MAX_ENTRIES 100000
#define MAX_CPU_S 5.0

typedef struct candidate {
    size_t index;
    double priority; /* the time played, or infinite if it was asked for */
} candidate_t;

static int by_priority(const void *left, const void *right)
{
    const candidate_t *a = left;
    const candidate_t *b = right;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static candidate_t *rank_contexts(const report_request_t *request, const context_list_t *contexts)
{
    candidate_t *candidates = NEW_ARRAY(candidate_t, contexts->count);
    for (size_t i = 0; i < contexts->count; i++) {
        candidates[i] = (candidate_t){i, contexts->contexts[i].played_s};
        for (size_t asked = 0; asked < request->context_count; asked++)
            if (names_equal(request->contexts[asked], contexts->contexts[i].name))
                candidates[i].priority = INFINITY;
    }
    qsort(candidates, contexts->count, sizeof *candidates, by_priority);
    return candidates;
}

static void write_entries(writer_t *writer, size_t context, const precache_list_t *list,
                          const library_t *library, const inventory_t *inventory)
{
    for (size_t i = 0; i < list->count; i++) {
        const plan_entry_t *entry = &list->entries[i];
        const item_t *item = inventory_find(inventory, entry->name);
        char *reason = plan_entry_reason(entry);
        writer_row(writer, json_pack("[II Io i s Ib o]", (json_int_t)context, (json_int_t)i + 1,
                                     item ? (json_int_t)item->index : -1, writer_text(entry->name),
                                     entry->latency.level - STREAMD_LATENCY_LOW,
                                     plan_form_name(entry->form), (json_int_t)entry->bytes,
                                     entry->bytes && library_is_guess(library, entry->name),
                                     writer_text(reason)));
        free(reason);
    }
}

bool lists_write(writer_t *writer, const report_request_t *request, const context_list_t *contexts,
                 const inventory_t *inventory, failure_t *failure)
{
    const machine_options_t *machine = &request->scenario->simulation.machine;
    candidate_t *candidates = rank_contexts(request, contexts);
    json_t *planned = json_array();
    progress_t progress = {.label = "Planning pre-cache lists"};
    clock_t start = clock();
    size_t entries = 0;
    bool ok = true;
    writer_begin_table(writer, "entries",
                       "context order asset name latency form bytes guessed reason");
    for (size_t i = 0; ok && i < contexts->count; i++) {
        double spent = request->has_list_count
                           ? (i < request->list_count ? (double)i / (double)request->list_count : 1)
                           : fmax((double)entries / MAX_ENTRIES,
                                  (double)(clock() - start) / CLOCKS_PER_SEC / MAX_CPU_S);
        if (spent >= 1 && !isinf(candidates[i].priority))
            break;
        progress_show(&progress, fmax(fmin(spent, 1), (double)i / (double)contexts->count), 1);
        size_t index = candidates[i].index;
        precache_list_t list = {0};
        ok = precache_list_find(machine, name_id(contexts->contexts[index].name), &list, failure);
        write_entries(writer, index, &list, machine->library, inventory);
        json_array_append_new(planned, json_integer((json_int_t)index));
        entries += list.count;
        precache_list_clear(&list);
    }
    writer_end_table(writer);
    writer_value(writer, "planned", planned);
    free(candidates);
    return ok;
}
