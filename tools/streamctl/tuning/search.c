#include "tools/streamctl/tuning/search.h"

#include "base/memory.h"
#include "daemon/settings/settings.h"

#include <math.h>
#include <sys/param.h>

#define ROUNDS 3
/* Candidates are first tried on this many traces, and only those that gain on the rest. */
#define SCREENING_TRACES 2
#define BUDGETS_PER_DOUBLING 8
/* The last places in a list are for the store and the budget. */
#define MAX_RULE_CHANGES (CHANGES_MAX - 2)

static const candidate_t compact = {.rule = {"*", .store = STREAMD_STORE_COMPACT}};

static uint64_t late_in(const search_t *search, const changes_t *changes, trace_set_t set)
{
    return tester_score(search->tester, changes, set, NO_LIMIT).late;
}

static bool stays_within(const search_t *search, const changes_t *changes, uint64_t late)
{
    return tester_score(search->tester, changes, SET_ALL, late).late <= late;
}

static bool is_done(const search_t *search)
{
    return late_in(search, &search->changes, SET_ALL) <= search->goal;
}

static changes_t with_rule(const search_t *search, const candidate_t *candidate)
{
    return changes_with(&search->changes, (change_t){.rule = candidate->rule});
}

/* Any change at all moves a count of n late uses by up to about its square root. */
static bool gains(const search_t *search, const candidate_t *candidate, trace_set_t set)
{
    uint64_t before = late_in(search, &search->changes, set);
    uint64_t gain = (uint64_t)ceil(sqrt((double)before));
    if (candidate->asset_late > 1)
        gain = MIN(gain, candidate->asset_late);
    gain = MIN(gain, MAX(before, search->goal + 1) - search->goal);
    changes_t changes = with_rule(search, candidate);
    return before && tester_score(search->tester, &changes, set, before - 1).late + gain <= before;
}

static bool passes_checks(const search_t *search, const candidate_t *candidate)
{
    tester_t *tester = search->tester;
    changes_t changes = with_rule(search, candidate);
    uint64_t before = late_in(search, &search->changes, SET_CHECKING);
    bool must_gain = candidate->asset_late && tester_count(tester, SET_CHECKING);
    if (tester_score(tester, &changes, SET_CHECKING, before).late + must_gain > before)
        return false;
    return tester_score(tester, &changes, SET_ALL, NO_LIMIT).daemon_late <=
           tester_score(tester, &search->changes, SET_ALL, NO_LIMIT).daemon_late;
}

static bool adopt_if_proved(search_t *search, const candidate_t *candidate)
{
    bool proved = search->changes.count < MAX_RULE_CHANGES && !is_done(search) &&
                  gains(search, candidate, SET_WORST) && gains(search, candidate, SET_CHOOSING) &&
                  passes_checks(search, candidate);
    if (proved)
        search->changes = with_rule(search, candidate);
    return proved;
}

/* Tries the candidates in the order of what each gains alone. False if none was adopted. */
static bool adopt_best(search_t *search)
{
    const candidates_t *candidates = &search->candidates;
    tester_pick_worst(search->tester, &search->changes, SCREENING_TRACES);
    uint64_t before = late_in(search, &search->changes, SET_WORST);
    if (!before || search->changes.count >= MAX_RULE_CHANGES)
        return false;
    changes_t lists[CANDIDATES_MAX];
    uint64_t late[CANDIDATES_MAX];
    for (size_t i = 0; i < candidates->count; i++)
        lists[i] = with_rule(search, &candidates->items[i]);
    tester_prepare(search->tester, lists, candidates->count, SET_WORST, before - 1);
    for (size_t i = 0; i < candidates->count; i++)
        late[i] = gains(search, &candidates->items[i], SET_WORST)
                      ? late_in(search, &lists[i], SET_WORST)
                      : NO_LIMIT;

    for (bool adopted = false;;) {
        size_t best = 0;
        for (size_t i = 1; i < candidates->count; i++)
            best = late[i] < late[best] ? i : best;
        if (!candidates->count || late[best] == NO_LIMIT)
            return adopted;
        adopted |= adopt_if_proved(search, &candidates->items[best]);
        late[best] = NO_LIMIT;
    }
}

static bool may_turn_compact(const search_t *search)
{
    const tester_t *tester = search->tester;
    return !search->keeps_store && !changes_compact(&search->changes) &&
           tester->simulation->machine.store != STREAMD_STORE_COMPACT &&
           tester_ruled_store(tester, "") != STREAMD_STORE_COMPACT;
}

/* Room comes first, because a rule that asks for more of it gains only once there is some. */
static void add_rules(search_t *search)
{
    candidates_t *candidates = &search->candidates;
    if (is_done(search))
        return;
    candidates_to_undo(candidates, search->tester);
    adopt_best(search);
    if (may_turn_compact(search)) {
        candidates->items[0] = compact;
        candidates->count = 1;
        adopt_best(search);
    }
    for (int round = 0; round < ROUNDS && !is_done(search); round++) {
        candidates_for_late(candidates, search->tester, &search->changes);
        if (!adopt_best(search))
            break;
    }
}

/* Drops each rule that the others can do without. */
static void drop_needless(search_t *search, uint64_t late)
{
    for (size_t i = 0; i < search->changes.count;) {
        changes_t fewer = changes_without(&search->changes, i);
        if (!search->changes.items[i].budget && stays_within(search, &fewer, late))
            search->changes = fewer;
        else
            i++;
    }
}

static uint64_t reachable_goal(const search_t *search)
{
    uint64_t late = late_in(search, &search->changes, SET_ALL);
    return MAX(late, search->goal);
}

static bool each_step_gains(const search_t *search)
{
    for (size_t i = 0; i < search->changes.count; i++) {
        changes_t before = changes_first(&search->changes, i);
        changes_t after = changes_first(&search->changes, i + 1);
        if (late_in(search, &after, SET_ALL) >= late_in(search, &before, SET_ALL))
            return false;
    }
    return true;
}

void search_rules(search_t *search)
{
    add_rules(search);
    changes_t all = search->changes;
    drop_needless(search, reachable_goal(search));
    if (!each_step_gains(search))
        search->changes = all;
}

/* A raised budget goes first and a lowered one last, so that no step on the way is too tight. */
static changes_t at_budget(const search_t *search, uint64_t budget)
{
    uint64_t present = search->tester->simulation->machine.budget;
    changes_t changes = {.items = {{.budget = budget}}, .count = budget > present};
    for (size_t i = 0; i < search->changes.count; i++)
        if (!search->changes.items[i].budget)
            changes = changes_with(&changes, search->changes.items[i]);
    return budget < present ? changes_with(&changes, (change_t){.budget = budget}) : changes;
}

/* Round numbers from SETTINGS_MIN_BUDGET up, each about 9% above the last. */
static uint64_t round_budget(unsigned step)
{
    uint64_t unit = (SETTINGS_MIN_BUDGET << step / BUDGETS_PER_DOUBLING) / BUDGETS_PER_DOUBLING;
    return unit * (BUDGETS_PER_DOUBLING + step % BUDGETS_PER_DOUBLING);
}

static unsigned step_reaching(uint64_t budget)
{
    unsigned step = 0;
    while (round_budget(step) < budget)
        step++;
    return step;
}

static void lower_budget(search_t *search, uint64_t late)
{
    uint64_t budget = changes_budget(&search->changes, search->tester->simulation->machine.budget);
    for (unsigned low = 0, high = step_reaching(budget); low < high;) {
        unsigned middle = (low + high) / 2;
        changes_t changes = at_budget(search, round_budget(middle));
        if (stays_within(search, &changes, late)) {
            search->changes = changes;
            high = middle;
        } else {
            low = middle + 1;
        }
    }
}

void search_budget_and_rules(search_t *search, uint64_t most)
{
    uint64_t present = search->tester->simulation->machine.budget;
    uint64_t ample = MIN(round_budget(step_reaching(tester_ample_budget(search->tester))), most);
    uint64_t before = late_in(search, &search->changes, SET_ALL);
    add_rules(search);
    if (!is_done(search) && ample > present) {
        changes_t tight = search->changes;
        search->changes = at_budget(search, ample);
        add_rules(search);
        if (late_in(search, &search->changes, SET_ALL) >= late_in(search, &tight, SET_ALL))
            search->changes = tight;
    }
    uint64_t late = reachable_goal(search);
    if (!is_done(search) && late >= before)
        return;
    if (may_turn_compact(search)) {
        changes_t changes = with_rule(search, &compact);
        search->changes = stays_within(search, &changes, late) ? changes : search->changes;
    }
    lower_budget(search, late);
    drop_needless(search, late);
}

void search_larger_budget(search_t *search)
{
    static const double factors[] = {1.5, 2, 4};
    tester_t *tester = search->tester;
    result_t now = tester_score(tester, &search->changes, SET_ALL, NO_LIMIT);
    for (size_t i = 0; i < COUNT_OF(factors) && now.late > now.missing; i++) {
        uint64_t budget = round_budget(
            step_reaching((uint64_t)(factors[i] * (double)tester->simulation->machine.budget)));
        if (budget > MIN(2 * tester_ample_budget(tester), SETTINGS_MAX_BUDGET))
            return;
        changes_t changes = changes_with(&search->changes, (change_t){.budget = budget});
        if (stays_within(search, &changes, (now.late + now.missing) / 2)) {
            search->changes = changes;
            return;
        }
    }
}

void search_clear(search_t *search)
{
    candidates_clear(&search->candidates);
}
