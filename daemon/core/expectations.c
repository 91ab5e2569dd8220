#include "daemon/core/expectations.h"

#include "schema/names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

/* Higher numbers are those of lines of dialogue or of tiles, rather than of variations. */
#define HIGHEST_VARIATION 32

void core_set_rules(core_t *core, const rule_t *rules, size_t count)
{
    planner_t *planner = &core->planner;
    rules_free(planner->rules, planner->rule_count);
    planner->rules = NEW_ARRAY(rule_t, count);
    planner->rule_count = count;
    rules_copy(planner->rules, rules, count);
    planner_rank_all(core);
}

void expect_apply_rules(core_t *core, asset_t *asset)
{
    rule_t applied = rules_apply(core->planner.rules, core->planner.rule_count, asset->name);
    asset->forecast.rule_latency = applied.latency;
    asset->forecast.rule_residency = applied.residency;
}

/* Finds the last run of digits in the file's own name, before its extension. */
static bool find_number(const char *name, size_t *start, size_t *length)
{
    const char *dot = strrchr(name, '.');
    size_t end = dot && !strpbrk(dot, "/\\") ? (size_t)(dot - name) : strlen(name);
    while (end && !isdigit((unsigned char)name[end - 1]))
        if (name_fold(name[--end]) == '/')
            return false;
    for (*start = end; *start && isdigit((unsigned char)name[*start - 1]);)
        --*start;
    *length = end - *start;
    return *length > 0 && *length <= 3;
}

void expect_siblings(core_t *core, asset_t *asset)
{
    forecast_t *forecast = &asset->forecast;
    bool may_be_sound =
        asset->kind == STREAMD_KIND_SOUND ||
        (asset->kind == STREAMD_KIND_AUTO && (!forecast->bytes || forecast->byte_rate));
    size_t start, length;
    if (forecast->siblings_sought || (core->planner.features_off & FEATURE_SIBLINGS) ||
        !may_be_sound || planner_latency(core, asset).level != STREAMD_LATENCY_LOW)
        return;
    forecast->siblings_sought = true;
    if (!find_number(asset->name, &start, &length))
        return;

    bool heard = forecast->interests || forecast->uses;
    asset_t *model = heard ? asset : forecast->sibling;
    long number = strtol(asset->name + start, NULL, 10);
    int width = asset->name[start] == '0' ? (int)length : 1;
    for (long other = number ? number - 1 : 0;
         model && other <= number + 1 && other <= HIGHEST_VARIATION; other++) {
        char name[NAME_MAX_BYTES + 8];
        snprintf(name, sizeof name, "%.*s%0*ld%s", (int)start, asset->name, width, other,
                 asset->name + start + length);
        streamd_status status;
        asset_t *sibling = name_is_valid_asset(name) ? core_asset(core, name, &status) : NULL;
        if (!sibling || sibling == asset || sibling == model || sibling->forecast.sibling)
            continue;
        sibling->forecast.sibling = model;
        planner_rank(core, sibling);
    }
}
