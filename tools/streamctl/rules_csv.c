#include "tools/streamctl/rules_csv.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/settings/settings.h"
#include "daemon/sheets/sheet_values.h"

#include <stdlib.h>

enum {
    GLOB,
    LATENCY,
    RESIDENT,
    STORE,
    CHANNELS
};

static const sheet_column_t columns[] = {
    {"glob", true}, {"latency", false}, {"resident", false}, {"store", false}, {"channels", false}};

bool rules_csv_write(store_t *store, FILE *file, bool escape, failure_t *failure)
{
    rule_list_t list = {0};
    bool ok = overrides_read(&(sources_t){.local = store}, &list, failure);
    for (size_t i = 0; ok && i < COUNT_OF(columns); i++)
        fprintf(file, "%s%c", columns[i].name, i + 1 < COUNT_OF(columns) ? ',' : '\n');
    for (size_t i = 0; ok && i < list.count; i++) {
        const rule_t *rule = &list.rules[i];
        char *glob = escape ? text_for_terminal(rule->glob) : text_copy(rule->glob);
        sheet_write_name(file, glob);
        free(glob);
        fprintf(file, ",%s,%s,%s,%s\n", rule->latency ? latency_name(rule->latency) : "",
                rule->residency ? residency_name(rule->residency) : "",
                rule->store ? store_name(rule->store) : "",
                rule->channels ? channels_name(rule->channels) : "");
    }
    rule_list_clear(&list);
    return ok;
}

bool rules_csv_read(sheet_t *sheet, rule_list_t *list, failure_t *failure)
{
    for (sheet_start(sheet, columns, COUNT_OF(columns)); sheet_next(sheet);) {
        rule_t rule = {.glob = text_copy(sheet_context(sheet, GLOB))};
        if (!latency_parse(sheet_text(sheet, LATENCY), &rule.latency) &&
            sheet_filled(sheet, LATENCY))
            sheet_reject(sheet, LATENCY, "is not low, med or high");
        if (!residency_parse(sheet_text(sheet, RESIDENT), &rule.residency) &&
            sheet_filled(sheet, RESIDENT))
            sheet_reject(sheet, RESIDENT, "is not always, never or auto");
        if (!store_parse(sheet_text(sheet, STORE), &rule.store) && sheet_filled(sheet, STORE))
            sheet_reject(sheet, STORE, "is not compact or exact");
        if (!channels_parse(sheet_text(sheet, CHANNELS), &rule.channels) &&
            sheet_filled(sheet, CHANNELS))
            sheet_reject(sheet, CHANNELS, "is not mono or stereo");
        if (!rule_sets_any(&rule))
            sheet_fail(sheet,
                       "the rule sets nothing: fill in latency, resident, store or channels");
        if (list->count == (size_t)OVERRIDE_FIELDS * OVERRIDES_MAX)
            sheet_fail(sheet, "there are over %d overrides: use wider globs", OVERRIDES_MAX);
        RESERVE(list->rules, list->capacity, list->count + 1);
        list->rules[list->count++] = rule;
    }
    return sheet_close(sheet, failure);
}
