#include "tools/streamctl/top/view.h"

#include "base/memory.h"
#include "base/text.h"
#include "tools/streamctl/output.h"
#include "tools/streamctl/top/heap_map.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define RATE_SECONDS 5
#define PROGRESS_COLUMNS 12
#define LEAST_NAME_COLUMNS 12
#define MOST_NAME_COLUMNS 100

#define SIZE_AT(object, key) text_of_size(control_number(object, key)).text
#define COUNT_AT(object, key) ((unsigned long long)control_number(object, key))

typedef struct section {
    const json_t *items;
    const char *title;
    const char *columns; /* the headings of what follows the name, which set its width */
    const char *name_key;
    const char *when_empty;
    void (*draw)(page_t *page, const json_t *item, double now_us);
    int rows;
} section_t;

static double real_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static const char *text_at(const json_t *object, const char *key)
{
    return control_text(object, key) ? control_text(object, key) : "";
}

static void add_sample(view_t *view)
{
    const json_t *status = json_object_get(view->snapshot, "status");
    sample_t sample = {real_at(view->snapshot, "time_us") / 1e6, real_at(status, "uses"),
                       real_at(status, "misses"), real_at(status, "late"),
                       real_at(status, "bytes_read")};
    while (view->sample_count == VIEW_SAMPLES ||
           (view->sample_count > 1 && view->samples[1].seconds < sample.seconds - RATE_SECONDS))
        memmove(view->samples, view->samples + 1, --view->sample_count * sizeof sample);
    view->samples[view->sample_count++] = sample;
}

static uint64_t process_of(const json_t *snapshot)
{
    return control_number(json_object_get(snapshot, "status"), "pid");
}

bool view_update(view_t *view, const invocation_t *call, int columns, int rows, int patience_ms)
{
    json_t *request =
        json_pack("{ss si si}", "command", "snapshot", "cells", columns, "rows", rows);
    json_t *snapshot = control_request_within(call, request, patience_ms, &view->trouble);
    view->connected = snapshot != NULL;
    if (!snapshot)
        return false;
    if (process_of(snapshot) != process_of(view->snapshot) ||
        real_at(snapshot, "time_us") < real_at(view->snapshot, "time_us"))
        view->sample_count = 0;
    json_decref(view->snapshot);
    view->snapshot = snapshot;
    add_sample(view);
    return true;
}

static void draw_title(const view_t *view, page_t *page)
{
    const json_t *status = json_object_get(view->snapshot, "status");
    if (!view->connected) {
        page_print(page, STYLE_LATE, "Waiting for the daemon%s",
                   status ? ". This is how it was last seen." : "");
        page_end_row(page, STYLE_PLAIN);
        return;
    }
    page_print(page, STYLE_STRONG, "streamd: %s", text_at(status, "game"));
    page_print(page, STYLE_PLAIN, "   up %s   %llu client%s   %s device",
               output_duration(real_at(status, "uptime_ms") / 1000).text,
               COUNT_AT(status, "clients"), plural(COUNT_AT(status, "clients")),
               *text_at(status, "device") ? text_at(status, "device") : "real");
    if (control_text(status, "db_trouble"))
        page_print(page, STYLE_LATE, "   statistics not saved");
    page_end_row(page, STYLE_PLAIN);
}

static void draw_heap(page_t *page, const json_t *snapshot)
{
    const json_t *status = json_object_get(snapshot, "status");
    page_print(page, STYLE_STRONG, "Heap  ");
    page_print(page, STYLE_PLAIN, "%s of %s", SIZE_AT(status, "used_bytes"),
               SIZE_AT(status, "budget_bytes"));
    page_print(page, STYLE_PLAIN, "   %s held   %s moved", SIZE_AT(status, "held_bytes"),
               SIZE_AT(status, "moved_bytes"));
    if (COUNT_AT(status, "budget_bytes") < COUNT_AT(status, "heap_bytes"))
        page_print(page, STYLE_PLAIN, "   map %s", SIZE_AT(status, "heap_bytes"));
    else
        page_print(page, STYLE_PLAIN, "   %llu assets", COUNT_AT(status, "resident_assets"));
    page_end_row(page, STYLE_PLAIN);
    heap_map_draw(page, snapshot);
    if (!COUNT_AT(status, "game_bytes") && !COUNT_AT(status, "gpu_bytes"))
        return;
    page_print(page, STYLE_STRONG, "Outside the heap  ");
    page_print(page, STYLE_PLAIN, "%s in the game, %s on the GPU", SIZE_AT(status, "game_bytes"),
               SIZE_AT(status, "gpu_bytes"));
    page_end_row(page, STYLE_PLAIN);
}

/* A miss is counted at once and its use with the next frame, so a share can briefly pass one. */
static void draw_shares(page_t *page, const sample_t *counts)
{
    double uses = fmax(counts->uses, fmax(counts->misses, counts->late));
    if (uses <= 0)
        return;
    page_print(page, STYLE_PLAIN, "   %5.1f%% hit", 100 * (1 - counts->misses / uses));
    page_print(page, counts->late > 0 ? STYLE_LATE : STYLE_PLAIN, "   %6.2f%% late",
               100 * counts->late / uses);
}

static void draw_rates(const view_t *view, page_t *page)
{
    const json_t *run = json_object_get(view->snapshot, "run");
    sample_t whole = {0, real_at(run, "uses"), real_at(run, "misses"), real_at(run, "late"), 0};
    page_print(page, STYLE_STRONG, "Run ");
    page_print(page, STYLE_PLAIN, "%9.0f uses  ", whole.uses);
    draw_shares(page, &whole);
    page_print(page, STYLE_PLAIN, "   %.0f late in all", whole.late);
    page_end_row(page, STYLE_PLAIN);

    const sample_t *first = view->samples, *last = first + view->sample_count - 1;
    sample_t lately = {last->seconds - first->seconds, last->uses - first->uses,
                       last->misses - first->misses, last->late - first->late,
                       last->bytes_read - first->bytes_read};
    if (lately.seconds > 0) {
        page_print(page, STYLE_STRONG, "Now ");
        page_print(page, STYLE_PLAIN, "%9.0f uses/s", lately.uses / lately.seconds);
        draw_shares(page, &lately);
        page_print(page, STYLE_PLAIN, "   %s/s read",
                   text_of_size((uint64_t)(lately.bytes_read / lately.seconds)).text);
    }
    page_end_row(page, STYLE_PLAIN);
}

static duration_text_t age_of(const json_t *item, double now_us)
{
    return output_duration(fmax(now_us - real_at(item, "time_us"), 0) / 1e6);
}

static void draw_context(page_t *page, const json_t *context, double now_us)
{
    bool complete = json_is_true(json_object_get(context, "complete"));
    double share =
        complete ? 1 : real_at(context, "loaded_bytes") / fmax(real_at(context, "total_bytes"), 1);
    page_print(page, STYLE_PLAIN, " %11s  ", age_of(context, now_us).text);
    if (complete && !COUNT_AT(context, "total_bytes")) {
        page_print(page, STYLE_FAINT, "nothing");
        return;
    }
    for (int i = 0; i < PROGRESS_COLUMNS; i++)
        page_put(page, STYLE_LOW, i + 1 <= share * PROGRESS_COLUMNS ? L'━' : L'·');
    page_print(page, STYLE_PLAIN, " %3.0f%% of %s", floor(100 * share),
               SIZE_AT(context, "total_bytes"));
    if (!complete)
        page_print(page, STYLE_PLAIN, ", %.1f s", real_at(context, "remaining_ms") / 1000);
}

static void draw_load(page_t *page, const json_t *load, double now_us)
{
    page_print(page, STYLE_PLAIN, " %-4s %-10s %9s", text_at(load, "latency"),
               text_at(load, "stage"), COUNT_AT(load, "bytes") ? SIZE_AT(load, "bytes") : "");
    double due_ms = (real_at(load, "due_us") - now_us) / 1000;
    if (json_is_number(json_object_get(load, "due_us")))
        page_print(page, due_ms < 0 ? STYLE_LATE : STYLE_PLAIN, " %5.0f ms", due_ms);
}

static void draw_cause(page_t *page, const json_t *use)
{
    page_print(page, STYLE_PLAIN, " %-4s ", text_at(use, "latency"));
    page_print(page, STYLE_LATE, "%-12s", text_at(use, "cause"));
}

static void draw_culprit(page_t *page, const json_t *culprit, double now_us)
{
    (void)now_us;
    draw_cause(page, culprit);
    page_print(page, STYLE_PLAIN, " %11llu", COUNT_AT(culprit, "late"));
}

static void draw_late_use(page_t *page, const json_t *use, double now_us)
{
    draw_cause(page, use);
    page_print(page, STYLE_PLAIN, " %11s", age_of(use, now_us).text);
}

static void draw_section(page_t *page, const section_t *section, double now_us, bool packed)
{
    int name_columns = page->columns - (int)strlen(section->columns);
    name_columns = MIN(MAX(name_columns, LEAST_NAME_COLUMNS), MOST_NAME_COLUMNS);
    int end = page->row + 1 + section->rows;
    page_print(page, STYLE_HEADING, "%-*.*s%s", name_columns, name_columns, section->title,
               section->columns);
    page_end_row(page, STYLE_HEADING);
    if (!json_array_size(section->items)) {
        page_print(page, STYLE_FAINT, "%s", section->when_empty);
        page_end_row(page, STYLE_PLAIN);
    }
    for (size_t i = 0; i < json_array_size(section->items) && page->row < end; i++) {
        const json_t *item = json_array_get(section->items, i);
        page_print_name(page, STYLE_PLAIN, text_at(item, section->name_key), name_columns);
        section->draw(page, item, now_us);
        page_end_row(page, STYLE_PLAIN);
    }
    page->row = packed ? page->row + 1 : end;
}

/* Contexts take the rows that they need. The other lists change all the time, so each keeps a fixed
 * share, and the screen does not jump. */
static void draw_lists(page_t *page, const json_t *snapshot, bool packed)
{
    const json_t *status = json_object_get(snapshot, "status");
    char queue[96];
    snprintf(queue, sizeof queue, "LOADS: %llu running, %llu waiting, %llu planned",
             COUNT_AT(status, "running_loads"), COUNT_AT(status, "waiting_holds"),
             COUNT_AT(status, "planned_loads"));
    const json_t *contexts = json_object_get(snapshot, "contexts");
    int rows = page->rows - page->row - 5 - (packed ? 3 : 0);
    int context_rows = MAX(MIN((int)json_array_size(contexts), rows / 4), 1);
    int share = MAX((rows - context_rows) / 3, 1);
    const section_t sections[] = {
        {contexts, "CONTEXTS", "      ACTIVE  PRE-CACHED                             ", "context",
         "None is active.", draw_context, context_rows},
        {json_object_get(snapshot, "queue"), queue, " LAT. STAGE           SIZE   DUE IN", "asset",
         "Nothing is loading.", draw_load, share},
        {json_object_get(json_object_get(snapshot, "run"), "worst"), "MOST OFTEN LATE IN THIS RUN",
         " LAT. CAUSE               LATE", "asset", "Nothing was late.", draw_culprit,
         MAX(rows - context_rows - 2 * share, 1)},
        {json_object_get(snapshot, "latest_late"), "LATEST LATE USES",
         " LAT. CAUSE                AGO", "asset", "None so far.", draw_late_use, share}};
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        draw_section(page, &sections[i], real_at(snapshot, "time_us"), packed);
}

void view_draw(const view_t *view, page_t *page, const char *keys)
{
    draw_title(view, page);
    if (view->snapshot) {
        draw_heap(page, view->snapshot);
        draw_rates(view, page);
        draw_lists(page, view->snapshot, !keys);
    }
    if (!keys || page->rows < 2)
        return;
    page->row = page->rows - 1;
    page_print(page, STYLE_FAINT, "%s   %s", keys,
               view->connected ? "'streamctl late' simulates fixes" : view->trouble.text);
    page_end_row(page, STYLE_PLAIN);
}
