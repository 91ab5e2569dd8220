#include "tools/streamctl/tuning/late_advice.h"

#include "base/memory.h"
#include "schema/names.h"
#include "tools/streamctl/tuning/search.h"
#include "tools/streamctl/tuning/summary.h"

#include <stdlib.h>
#include <string.h>

#define USUAL_ROUNDS 14

enum {
    KEY_TRACE = 0x900,
    KEY_NO_FIXES
};

static int parse_option(int key, char *value, flag_state_t *state)
{
    late_advice_t *advice = state->input;
    if (key == KEY_TRACE)
        recordings_add(&advice->traces, text_copy(value));
    advice->named |= key == KEY_TRACE;
    advice->declined |= key == KEY_NO_FIXES;
    return key == KEY_TRACE || key == KEY_NO_FIXES ? 0 : FLAG_UNKNOWN;
}

const flag_set_t late_advice_options = {
    .options =
        (const flag_t[]){
            {"trace", KEY_TRACE, "FILE_OR_DIR", 0,
             "Simulates fixes on this trace; may be repeated (default: the daemon's recordings)"},
            {"no-fixes", KEY_NO_FIXES, NULL, 0, "Only the causes, without waiting for simulations"},
            {0}},
    .parser = parse_option};

const char *late_explanation(late_cause_t cause)
{
    static const char *const explanations[LATE_CAUSE_COUNT] = {
        [LATE_NEVER_SEEN] =
            "nothing expected it. It has been learned now, so the next run may need "
            "no change.",
        [LATE_EVICTED] =
            "it was known, but the budget went to other assets. If many are, raise the "
            "budget.",
        [LATE_NO_ROOM] = "the game held everything in the heap. 'streamctl advise' finds a budget "
                         "that fits.",
        [LATE_DEVICE_BUSY] =
            "it waited for other reads or for decoding, or ran dry while playing. A larger budget "
            "needs fewer reads, and 'streamctl cache' does the decoding ahead.",
        [LATE_MISSING_FILE] = "no root has it, or it cannot be read. The daemon's log says which.",
    };
    return explanations[cause];
}

bool late_advice_find_traces(late_advice_t *advice, const scenario_t *scenario, store_t *store,
                             uint64_t run)
{
    const char *folder = scenario->settings.record;
    if (folder && !advice->named && !advice->declined)
        recordings_of_run(&advice->traces, folder, store, run);
    if (advice->declined)
        advice->method = text_copy("No fixes were simulated, because of --no-fixes.");
    else if (!advice->traces.count)
        advice->method = text_copy(
            "A fix is offered only once it has been simulated, and there is no recording of this "
            "run. Start streamd with --record DIR and play again, or name a trace with --trace.");
    return !advice->method;
}

typedef struct crediting {
    late_advice_t *advice;
    library_t *library;
    const changes_t *changes;
    size_t steps;
    id_map_t after; /* the late assets after that many steps */
} crediting_t;

static void begin_fix(void *object, void *user)
{
    const late_asset_t *asset = object;
    const crediting_t *crediting = user;
    late_fix_t *fix = NEW(late_fix_t);
    *fix = (late_fix_t){asset->id, .late_before = asset->late, .late_after = asset->late};
    fix->has_no_file = !library_find(crediting->library, asset->name->text, asset->name->kind);
    id_map_add(&crediting->advice->fixes, fix);
}

/* An asset's fix ends with the last step that helps it. A larger budget is the last resort. */
static void credit_step(void *object, void *user)
{
    late_fix_t *fix = object;
    const crediting_t *crediting = user;
    const late_asset_t *after = id_map_find(&crediting->after, fix->asset);
    uint64_t late = after ? after->late : 0;
    if (late < fix->late_after &&
        !(fix->steps && crediting->changes->items[crediting->steps - 1].budget)) {
        fix->steps = crediting->steps;
        fix->late_after = late;
    }
}

static char *fix_text(const tester_t *tester, const changes_t *changes, size_t steps,
                      const invocation_t *target)
{
    if (!changes->items[steps - 1].budget)
        return summary_commands(tester, changes, 0, steps, target);
    char *budget = budget_word(changes->items[steps - 1].budget);
    char *text = text_format("raise the budget to %s%s", budget,
                             steps > 1 ? ", with the fixes before that" : "");
    free(budget);
    return text;
}

static void find_fixes(late_advice_t *advice, tester_t *tester, const invocation_t *target)
{
    search_t search = {.tester = tester};
    search_rules(&search);
    search_larger_budget(&search);
    const changes_t *changes = &search.changes;
    for (size_t steps = 0; steps <= changes->count; steps++) {
        changes_t first = changes_first(changes, steps);
        crediting_t crediting = {advice, tester->simulation->machine.library, changes,
                                 .steps = steps};
        tester_late_assets(tester, &first, SET_ALL, &crediting.after);
        if (steps) {
            id_map_each(&advice->fixes, credit_step, &crediting);
            advice->texts[steps] = fix_text(tester, changes, steps, target);
        } else {
            id_map_each(&crediting.after, begin_fix, &crediting);
        }
        id_map_clear(&crediting.after, free);
    }
    advice->steps = summary_steps(tester, changes, target);
    advice->method = summary_method(tester, changes);
    advice->simulated = tester_score(tester, &(changes_t){0}, SET_ALL, NO_LIMIT);
    search_clear(&search);
}

bool late_advice_simulate(late_advice_t *advice, const scenario_t *scenario,
                          const invocation_t *target, failure_t *failure)
{
    tester_t tester;
    tester_open(&tester, &scenario->simulation, USUAL_ROUNDS);
    bool ok = (scenario->has_files ||
               FAIL(failure, "the assets' sizes are needed: give --catalog FILE or --assets "
                             "ROOT")) &&
              (scenario->knows_budget ||
               FAIL(failure, "the budget is needed: give --budget SIZE or --config FILE")) &&
              recordings_add_named(&tester, advice->traces.paths, advice->traces.count, failure);
    if (ok)
        find_fixes(advice, &tester, target);
    if (tester.failed) {
        *failure = tester.failure;
        late_advice_clear(advice);
    }
    ok &= !tester.failed;
    if (!ok)
        advice->method = text_format("No fixes could be simulated: %s.", failure->text);
    tester_close(&tester);
    return ok || !advice->named;
}

void late_advice_clear(late_advice_t *advice)
{
    recordings_clear(&advice->traces);
    json_decref(advice->steps);
    free(advice->method);
    id_map_clear(&advice->fixes, free);
    for (size_t i = 0; i < COUNT_OF(advice->texts); i++)
        free(advice->texts[i]);
    *advice = (late_advice_t){.named = advice->named};
}

late_fix_t late_fix(const late_advice_t *advice, const late_total_t *entry)
{
    const late_fix_t *found = id_map_find(&advice->fixes, name_id(entry->asset));
    /* A use can be late for another cause before the daemon has found that there is no file. */
    if (entry->cause == LATE_MISSING_FILE || (found && found->has_no_file))
        return (late_fix_t){.text = "put the file under a root, or correct its name in the game"};
    late_fix_t fix = found ? *found : (late_fix_t){0};
    if (fix.steps)
        fix.text = advice->texts[fix.steps];
    else if (entry->cause == LATE_NEVER_SEEN)
        fix.text = "play again, since it has been learned";
    else if (!advice->steps)
        fix.text = entry->cause == LATE_NO_ROOM
                       ? "raise the budget, or hold fewer assets at once"
                       : "record a run with --record, so that fixes can be simulated";
    else if (found)
        fix.text = "none of the simulated changes helps it";
    else if (json_array_size(advice->steps))
        fix.text = "not late in simulation; make the other fixes first";
    else
        fix.text = "run 'streamctl cache' first: it is on time when simulated with a filled cache";
    return fix;
}
