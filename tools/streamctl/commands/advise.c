/* streamctl advise: the smallest budget that meets a lateness target. Budgets are tried on a scale
 * that falls in equal ratios from one that holds everything. It bisects that scale, and then the
 * step in which the target is first missed. Lateness is not quite monotonic, so the next few larger
 * budgets are tried too, and a budget counts only if every larger one that was tried meets the
 * target. */
#include "base/text.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/scenario.h"
#include "tools/streamctl/table.h"
#include "tools/streamctl/tuning/recordings.h"
#include "tools/streamctl/tuning/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define STEP 0.7
#define CONFIRMING_STEPS 2
#define REFINEMENTS 4
#define LEAST_POINTS 8
#define USUAL_POINTS 12
#define MAX_POINTS 64
/* The curve goes on past the target until this share of uses is late. */
#define CURVE_END_PERCENT 3.0
#define BAR_WIDTH 24

enum {
    KEY_LATE = 0x100,
    KEY_POLICY
};

typedef struct point {
    uint64_t budget;
    uint64_t late;
    uint64_t bytes_read;
} point_t;

typedef struct search {
    scenario_t scenario;
    double target_percent;
    tester_t tester;
    double ample_bytes;
    uint64_t uses;
    uint64_t missing_uses;
    point_t points[MAX_POINTS];
    size_t point_count;
} search_t;

static int parse_option(int key, char *value, flag_state_t *state)
{
    search_t *search = state->input;
    if (key == FLAG_START) {
        state->child_inputs[0] = &search->scenario;
    } else if (key == KEY_POLICY) {
        scenario_take_policy(&search->scenario, value, state);
    } else if (key == KEY_LATE) {
        search->target_percent = command_late_argument(state, value);
    } else {
        return FLAG_UNKNOWN;
    }
    return 0;
}

static const flag_set_t flags = {
    (const flag_t[]){
        {"late", KEY_LATE, "PERCENT", 0, "The share of uses that may be late (default: 0.1)"},
        {"policy", KEY_POLICY, "NAME", 0, "learned (the default), lru, gdsf, pin or list"},
        {0}},
    parse_option, "TRACE...",
    "Finds the smallest budget that meets a lateness target over all the traces together, and "
    "prints late uses against budget.\vA TRACE may be a folder of recordings. If the statistics "
    "have "
    "learned from a trace, that run is left out while it is simulated. The exit status is 1 if no "
    "budget is enough.",
    .children = (const flag_child_t[]){{&scenario_options, NULL}, {0}}};

static double percent_late(const search_t *search, const point_t *point)
{
    return search->uses ? 100.0 * (double)point->late / (double)search->uses : 0;
}

static bool meets_target(const search_t *search, const point_t *point)
{
    return percent_late(search, point) <= search->target_percent;
}

/* After a failure, which the tester keeps, no use is late at any budget. */
static const point_t *try_budget(search_t *search, double bytes)
{
    changes_t budget = {{{.budget = (uint64_t)ceil(bytes / 1024) * 1024}}, 1};
    for (size_t i = 0; i < search->point_count; i++)
        if (search->points[i].budget == budget.items[0].budget)
            return &search->points[i];
    result_t result = tester_score(&search->tester, &budget, SET_ALL, NO_LIMIT);
    search->uses = result.uses;
    search->missing_uses = result.missing;
    point_t *point = &search->points[search->point_count++];
    *point = (point_t){budget.items[0].budget, result.late, result.bytes_read};
    return point;
}

static const point_t *try_step(search_t *search, int step)
{
    return try_budget(search, search->ample_bytes * pow(STEP, step));
}

/* The first step that misses the target, or `count` if none does. Step 0 meets it. */
static int find_missing_step(search_t *search, int count)
{
    int missed = count;
    for (int met = 0; met + 1 < missed;) {
        int middle = (met + missed) / 2;
        *(meets_target(search, try_step(search, middle)) ? &met : &missed) = middle;
    }
    for (int step = missed - 1;
         step > 0 && (step >= missed - 1 - CONFIRMING_STEPS ||
                      (missed == count && search->point_count < LEAST_POINTS));
         step--)
        missed = meets_target(search, try_step(search, step)) ? missed : step;
    return missed;
}

/* Zero if even the largest budget misses. */
static uint64_t find_budget(search_t *search)
{
    search->ample_bytes = (double)tester_ample_budget(&search->tester);
    int count = 1 + (int)(log(SETTINGS_MIN_BUDGET / search->ample_bytes) / log(STEP));
    int missed = meets_target(search, try_step(search, 0)) ? find_missing_step(search, count) : 0;
    for (int step = missed;
         step < count && percent_late(search, try_step(search, step)) <= CURVE_END_PERCENT;)
        step++;
    if (!missed)
        return 0;
    uint64_t enough = try_step(search, missed - 1)->budget;
    uint64_t too_little = missed < count ? try_step(search, missed)->budget : enough;
    for (int i = 0; enough > too_little + 2048 && i < REFINEMENTS; i++) {
        const point_t *point = try_budget(search, sqrt((double)enough * (double)too_little));
        *(meets_target(search, point) ? &enough : &too_little) = point->budget;
    }
    return enough;
}

static int larger_first(const void *a, const void *b)
{
    const point_t *left = a, *right = b;
    return (left->budget < right->budget) - (left->budget > right->budget);
}

static void print_json(const search_t *search, uint64_t budget)
{
    json_t *curve = json_array();
    for (const point_t *point = search->points; point < search->points + search->point_count;
         point++)
        json_array_append_new(
            curve, json_pack("{sI sI sf sI}", "budget_bytes", (json_int_t)point->budget, "late",
                             (json_int_t)point->late, "late_percent", percent_late(search, point),
                             "bytes_read", (json_int_t)point->bytes_read));
    output_json(json_pack("{so sf sI si so}", "budget_bytes",
                          budget ? json_integer((json_int_t)budget) : json_null(), "target_percent",
                          search->target_percent, "uses", (json_int_t)search->uses, "left_out",
                          (int)tester_count_learned(&search->tester), "curve", curve));
}

static void print_curve(const search_t *search, uint64_t budget)
{
    table_t *table = TABLE(">BUDGET", ">LATE", ">SHARE", ">READ", "LATE, ON A LOG SCALE");
    for (const point_t *point = search->points; point < search->points + search->point_count;
         point++) {
        int width =
            (int)ceil(BAR_WIDTH * log1p((double)point->late) / log1p((double)search->uses + 1));
        table_cell(table, "%s", text_of_size(point->budget).text);
        table_cell(table, "%" PRIu64, point->late);
        table_cell(table, "%.3f%%", percent_late(search, point));
        table_cell(table, "%s", text_of_size(point->bytes_read).text);
        table_cell(table, "%.*s%s", width, "########################",
                   point->budget == budget ? " <- advised" : "");
    }
    table_print(table);
    if (budget)
        output_line("With --budget %" PRIu64 "K, at most %g%% of %" PRIu64
                    " uses are late on the %s device.",
                    budget / 1024, search->target_percent, search->uses,
                    search->scenario.simulation.machine.device.name);
    char *left_out = summary_left_out(&search->tester);
    if (*left_out)
        output_line("%s", left_out);
    free(left_out);
}

static bool advise(const invocation_t *call, search_t *search, failure_t *failure)
{
    tester_open(&search->tester, &search->scenario.simulation, USUAL_POINTS);
    if (!recordings_add_named(&search->tester, call->arguments, call->argument_count, failure))
        return false;
    uint64_t budget = find_budget(search);
    if (search->tester.failed) {
        *failure = search->tester.failure;
        return false;
    }
    qsort(search->points, search->point_count, sizeof(point_t), larger_first);
    (call->json ? print_json : print_curve)(search, budget);
    if (budget)
        return true;
    if (search->missing_uses)
        return FAIL(failure,
                    "no budget meets %g%%: %" PRIu64 " uses are of missing files, which "
                    "'streamctl simulate' names",
                    search->target_percent, search->missing_uses);
    return FAIL(failure,
                "no budget meets %g%%: %" PRIu64 " use%s late even with %s; "
                "import more runs, declare what each context may use, or raise --late",
                search->target_percent, search->points[0].late,
                search->points[0].late == 1 ? " is" : "s are",
                text_of_size(search->points[0].budget).text);
}

int command_advise(invocation_t *call)
{
    search_t search = {.target_percent = 0.1};
    command_parse(call, &flags, &search, 1, ANY_NUMBER);
    failure_t failure;
    int status = scenario_open(&search.scenario, call, true);
    if (status == EXIT_SUCCESS && !advise(call, &search, &failure))
        status = command_fail(&failure);
    tester_close(&search.tester);
    scenario_close(&search.scenario);
    return status;
}
