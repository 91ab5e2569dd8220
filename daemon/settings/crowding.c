#include "daemon/settings/crowding.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/text_builder.h"
#include "daemon/core/types/shares.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAMES_SHOWN 3
#define BUDGETS_MEASURED 4

bool crowding_needs(crowding_t *crowding, rule_t applied)
{
    if (applied.residency != RESIDENCY_ALWAYS)
        return false;
    bool enough =
        crowding->count > NAMES_SHOWN && crowding->bytes > BUDGETS_MEASURED * crowding->budget;
    crowding->unmeasured += enough;
    return !enough;
}

void crowding_add(crowding_t *crowding, const char *name, rule_t applied, asset_format_t format)
{
    uint64_t bytes = format_stored_bytes(format, applied.store ? applied.store : crowding->store);
    char *copy =
        RESERVE(crowding->files, crowding->capacity, crowding->count + 1) ? text_copy(name) : NULL;
    if (!copy)
        return;
    crowding->files[crowding->count++] = (struct resident_file){copy, bytes};
    crowding->bytes += bytes;
}

static int largest_first(const void *left, const void *right)
{
    const struct resident_file *a = left, *b = right;
    return a->bytes != b->bytes ? (a->bytes > b->bytes ? -1 : 1) : strcmp(a->name, b->name);
}

/* Those that do not fit are the largest, without which the others would. */
static void describe(const crowding_t *crowding, text_builder_t *out)
{
    size_t files = crowding->count + crowding->unmeasured;
    builder_format(
        out,
        "'always' rules ask for %s%s in %zu file%s, which crowds out the rest of the %s budget. ",
        crowding->unmeasured ? "over " : "", text_of_size(crowding->bytes).text, files,
        files == 1 ? "" : "s", text_of_size(crowding->budget).text);
    size_t over = 0;
    for (uint64_t left = crowding->bytes; (double)left > RULES_SHARE * (double)crowding->budget;)
        left -= crowding->files[over++].bytes;
    size_t listed = over ? over : crowding->count;
    builder_add(out, over ? "What does not fit: " : "The largest: ");
    for (size_t i = 0; i < listed && i < NAMES_SHOWN; i++)
        builder_format(out, "%s%s (%s)", i ? ", " : "", crowding->files[i].name,
                       text_of_size(crowding->files[i].bytes).text);
    size_t more = (listed > NAMES_SHOWN ? listed - NAMES_SHOWN : 0) + crowding->unmeasured;
    if (more && over)
        builder_format(out, " and %zu more", more);
    builder_add(out, ". Set some to 'auto', or raise the budget");
}

char *crowding_finish(crowding_t *crowding)
{
    text_builder_t warning = {0};
    if (crowding->bytes > crowding->budget / 2) {
        qsort(crowding->files, crowding->count, sizeof *crowding->files, largest_first);
        describe(crowding, &warning);
    }
    for (size_t i = 0; i < crowding->count; i++)
        memory_free(crowding->files[i].name);
    memory_free(crowding->files);
    return warning.text;
}
