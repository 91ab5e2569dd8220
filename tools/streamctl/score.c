#include "tools/streamctl/score.h"

#include "base/text.h"
#include "tools/streamctl/output.h"

#include <inttypes.h>

#define MISSING_NAMES_SHOWN 10

static const struct {
    const char *key;
    const char *label;
} reasons[SCORE_REASON_COUNT] = {
    [SCORE_SLOW] = {"late_slow", "slow to start"},
    [SCORE_REFUSED] = {"late_refused", "refused for lack of room"},
    [SCORE_DRY] = {"late_dry", "ran dry"},
    [SCORE_MISSING] = {"late_missing", "file missing or unreadable"},
};

static void set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

json_t *score_json(const score_t *score)
{
    json_t *object = json_object();
    set_count(object, "uses", score->uses);
    set_count(object, "late", score->late);
    set_count(object, "late_low", score->late_low);
    for (size_t i = 0; i < SCORE_REASON_COUNT; i++)
        set_count(object, reasons[i].key, score->late_by_reason[i]);
    set_count(object, "budget_bytes", score->budget_bytes);
    set_count(object, "peak_bytes", score->peak_bytes);
    set_count(object, "bytes_read", score->bytes_read);
    set_count(object, "long_bytes_read", score->long_bytes_read);
    set_count(object, "moved_bytes", score->moved_bytes);

    json_t *missing = json_array();
    for (size_t i = 0; i < score->missing_count; i++)
        json_array_append_new(missing, json_of_text(score->missing[i]));
    json_object_set_new(object, "missing", missing);
    return object;
}

static void add_late_rows(table_t *table, const score_t *score)
{
    double share = score->uses ? (double)score->late / (double)score->uses : 0;
    table_cell(table, "late");
    table_cell(table, "%" PRIu64 " (%.3f%%), %" PRIu64 " of them low-latency", score->late,
               100 * share, score->late_low);
    for (size_t i = 0; i < SCORE_REASON_COUNT; i++) {
        if (score->late_by_reason[i] == 0)
            continue;
        table_cell(table, "  %s", reasons[i].label);
        table_cell(table, "%" PRIu64, score->late_by_reason[i]);
    }
    for (size_t i = 0; i < score->missing_count && i <= MISSING_NAMES_SHOWN; i++) {
        table_cell(table, "%s", i == 0 ? "missing files" : "");
        if (i < MISSING_NAMES_SHOWN)
            table_cell(table, "%s", score->missing[i]);
        else
            table_cell(table, "and %zu more, which --json lists", score->missing_count - i);
    }
}

table_t *score_table(const score_t *score)
{
    table_t *table = TABLE("", "");
    table_cell(table, "uses");
    table_cell(table, "%" PRIu64, score->uses);
    add_late_rows(table, score);
    table_cell(table, "heap");
    table_cell(table, "%s at most, of %s", text_of_size(score->peak_bytes).text,
               text_of_size(score->budget_bytes).text);
    table_cell(table, "read");
    table_cell(table, "%s, of which %s for sounds over 1 MiB", text_of_size(score->bytes_read).text,
               text_of_size(score->long_bytes_read).text);
    table_cell(table, "moved");
    table_cell(table, "%s", text_of_size(score->moved_bytes).text);
    return table;
}
