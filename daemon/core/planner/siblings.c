#include "daemon/core/planner/siblings.h"

#include "daemon/core/planner/forecast.h"
#include "daemon/core/planner/names.h"
#include "daemon/core/planner/worth.h"
#include "schema/names.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

/* Higher numbers are those of lines of dialogue or of tiles, rather than of variations. */
#define HIGHEST_VARIATION 32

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

void siblings_guess(planner_t *planner, asset_t *asset)
{
    forecast_t *forecast = forecast_of(asset);
    bool may_be_sound =
        asset->kind == STREAMD_KIND_SOUND ||
        (asset->kind == STREAMD_KIND_AUTO && (!forecast->bytes || forecast->byte_rate));
    size_t start, length;
    if (forecast->siblings_sought || (planner->features_off & FEATURE_SIBLINGS) || !may_be_sound ||
        asset->latency.level != STREAMD_LATENCY_LOW)
        return;
    forecast->siblings_sought = true;
    if (!find_number(asset->stored.name, &start, &length))
        return;

    bool heard = forecast->rows || forecast->uses;
    asset_t *model = heard ? asset : forecast->sibling;
    long number = strtol(asset->stored.name + start, NULL, 10);
    int width = asset->stored.name[start] == '0' ? (int)length : 1;
    for (long other = number ? number - 1 : 0;
         model && other <= number + 1 && other <= HIGHEST_VARIATION; other++) {
        char name[NAME_MAX_BYTES + 8];
        snprintf(name, sizeof name, "%.*s%0*ld%s", (int)start, asset->stored.name, width, other,
                 asset->stored.name + start + length);
        streamd_status status;
        asset_t *sibling = name_is_valid_asset(name) ? names_add(planner, name, &status) : NULL;
        if (!sibling || sibling == asset || sibling == model || forecast_of(sibling)->sibling)
            continue;
        forecast_of(sibling)->sibling = model;
        forecast_resolve_latency(planner, sibling);
        worth_rank(planner, sibling);
    }
}
