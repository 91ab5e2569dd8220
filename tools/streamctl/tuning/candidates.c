#include "tools/streamctl/tuning/candidates.h"

#include "base/memory.h"
#include "daemon/settings/crowding.h"
#include "schema/names.h"

#include <stdlib.h>
#include <string.h>

#define MOST_TO_UNDO 4
#define MOST_FOLDERS 4
#define MOST_ASSETS 4
/* A sound that was late once was most likely new, and the next run has learned it anyway. */
#define LEAST_LATE 2
/* A resident asset may take a quarter of the budget. */
#define BUDGET_PARTS 4

/* An asset, or all that is under a folder. */
typedef struct suspect {
    uint64_t id;
    char *glob;
    const trace_name_t *asset; /* NULL for a folder */
    uint64_t late;
} suspect_t;

typedef struct suspects {
    id_map_t by_glob;
    suspect_t **items;
    size_t count, capacity;
    library_t *library;
} suspects_t;

static void add(candidates_t *candidates, rule_t rule, uint64_t asset_late)
{
    if (candidates->count == CANDIDATES_MAX || !name_is_valid_context(rule.glob))
        return;
    rule_list_t *globs = &candidates->globs;
    rule_list_append(globs, &rule, 1);
    candidates->items[candidates->count++] =
        (candidate_t){globs->rules[globs->count - 1], asset_late};
}

void candidates_clear(candidates_t *candidates)
{
    rule_list_clear(&candidates->globs);
}

void candidates_to_undo(candidates_t *candidates, const tester_t *tester)
{
    candidates->count = 0;
    size_t found = 0;
    for (size_t i = tester->rules.count; i-- > 0;) {
        const rule_t *rule = &tester->rules.rules[i];
        if (rule->residency > RESIDENCY_AUTO && found++ < MOST_TO_UNDO)
            add(candidates, (rule_t){rule->glob, .residency = RESIDENCY_AUTO}, 0);
    }
    if (found > 1)
        add(candidates, (rule_t){"*", .residency = RESIDENCY_AUTO}, 0);
}

/* The glob for exactly the first `length` bytes of a name, and then `tail`. */
static char *glob_of(const char *name, size_t length, const char *tail)
{
    char *glob = NEW_ARRAY(char, 3 * length + strlen(tail) + 1);
    char *out = glob;
    for (size_t i = 0; i < length; i++) {
        bool special = strchr("*?[", name[i]);
        out = stpcpy(mempcpy(stpcpy(out, special ? "[" : ""), name + i, 1), special ? "]" : "");
    }
    stpcpy(out, tail);
    return glob;
}

static void blame(suspects_t *suspects, char *glob, const trace_name_t *asset, uint64_t late)
{
    suspect_t *suspect = id_map_find(&suspects->by_glob, name_id(glob));
    if (suspect) {
        free(glob);
    } else {
        suspect = NEW(suspect_t);
        *suspect = (suspect_t){name_id(glob), glob, .asset = asset};
        id_map_add(&suspects->by_glob, suspect);
        RESERVE(suspects->items, suspects->capacity, suspects->count + 1);
        suspects->items[suspects->count++] = suspect;
    }
    suspect->late += late;
}

static void blame_asset_and_folders(void *object, void *user)
{
    const late_asset_t *asset = object;
    suspects_t *suspects = user;
    const char *name = asset->name->text;
    if (!library_find(suspects->library, name, asset->name->kind))
        return;
    blame(suspects, glob_of(name, strlen(name), ""), asset->name, asset->late);
    for (size_t length = 0; name[length]; length++)
        if (!length || name_fold(name[length - 1]) == '/')
            blame(suspects, glob_of(name, length, "*"), NULL, asset->late);
}

/* Of two folders with the same late uses, the inner one comes first. */
static int worst_first(const void *left, const void *right)
{
    const suspect_t *a = *(const suspect_t *const *)left, *b = *(const suspect_t *const *)right;
    if (a->late != b->late)
        return a->late > b->late ? -1 : 1;
    size_t a_length = strlen(a->glob), b_length = strlen(b->glob);
    return a_length != b_length ? (a_length > b_length ? -1 : 1) : strcmp(a->glob, b->glob);
}

static bool is_outer_twin(const suspects_t *suspects, size_t index)
{
    const suspect_t *outer = suspects->items[index];
    while (index-- > 0 && suspects->items[index]->late == outer->late)
        if (!suspects->items[index]->asset &&
            !strncmp(suspects->items[index]->glob, outer->glob, strlen(outer->glob) - 1))
            return strcmp(outer->glob, "*") != 0;
    return false;
}

static void add_for_asset(candidates_t *candidates, const tester_t *tester,
                          const changes_t *changes, const suspect_t *suspect)
{
    const machine_options_t *machine = &tester->simulation->machine;
    const trace_name_t *asset = suspect->asset;
    asset_format_t format = *library_find(machine->library, asset->text, asset->kind);
    streamd_store store = tester_ruled_store(tester, asset->text);
    store = store ? store : changes_compact(changes) ? STREAMD_STORE_COMPACT : machine->store;
    if (format_stored_bytes(format, store) <=
        changes_budget(changes, machine->budget) / BUDGET_PARTS)
        add(candidates, (rule_t){suspect->glob, .residency = RESIDENCY_ALWAYS}, suspect->late);
    add(candidates, (rule_t){suspect->glob, .latency = STREAMD_LATENCY_LOW}, suspect->late);
}

void candidates_for_late(candidates_t *candidates, tester_t *tester, const changes_t *changes)
{
    id_map_t late = {0};
    suspects_t suspects = {.library = tester->simulation->machine.library};
    tester_late_assets(tester, changes, SET_CHOOSING, &late);
    id_map_each(&late, blame_asset_and_folders, &suspects);
    id_map_clear(&late, free);
    if (suspects.count)
        qsort(suspects.items, suspects.count, sizeof *suspects.items, worst_first);

    /* With other traces to check on, even one late use is a lead. */
    uint64_t least = tester_count(tester, SET_CHECKING) ? 1 : LEAST_LATE;
    size_t folders = 0, assets = 0;
    candidates->count = 0;
    for (size_t i = 0; i < suspects.count; i++) {
        const suspect_t *suspect = suspects.items[i];
        if (suspect->asset && suspect->late >= least && assets++ < MOST_ASSETS)
            add_for_asset(candidates, tester, changes, suspect);
        if (!suspect->asset && folders < MOST_FOLDERS && !is_outer_twin(&suspects, i)) {
            add(candidates, (rule_t){suspect->glob, .latency = STREAMD_LATENCY_LOW}, 0);
            folders++;
        }
    }
    for (size_t i = 0; i < suspects.count; i++)
        free(suspects.items[i]->glob);
    id_map_clear(&suspects.by_glob, free);
    free(suspects.items);
}
