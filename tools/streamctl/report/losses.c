#include "tools/streamctl/report/losses.h"

#include "base/paths.h"
#include "daemon/assets/assets.h"

#include <math.h>
#include <stdlib.h>

/* The daemon's own cache is opened as a shipped one, which is only ever read. */
static assets_t *open_cache(const scenario_t *scenario, const char *dir)
{
    const settings_t *settings = &scenario->settings;
    assets_options_t options = {.roots = (const char *const *)settings->roots,
                                .root_count = settings->root_count,
                                .shipped_cache_dir = dir,
                                .max_asset_bytes = settings->max_asset_size};
    assets_t *assets =
        dir && settings->root_count ? assets_create(&options, &(failure_t){""}) : NULL;
    if (assets)
        assets_set_rules(assets, scenario->rules, scenario->simulation.machine.rule_count);
    return assets;
}

static bool asks_for_compact(const scenario_t *scenario)
{
    bool asks = scenario->settings.store == STREAMD_STORE_COMPACT;
    for (size_t i = 0; i < scenario->settings.rule_count; i++)
        asks |= scenario->settings.rules[i].store == STREAMD_STORE_COMPACT;
    return asks;
}

void losses_write(writer_t *writer, const scenario_t *scenario, const inventory_t *inventory)
{
    const settings_t *settings = &scenario->settings;
    char *usual_dir = paths_cache(settings->game, &(failure_t){""});
    assets_t *own = open_cache(scenario, settings->cache ? settings->cache : usual_dir);
    assets_t *shipped = open_cache(scenario, settings->shipped_cache);
    writer_begin_table(writer, "losses", "asset snrDb");
    for (size_t i = 0; i < inventory->count; i++) {
        const char *name = inventory->items[i]->name;
        float snr_db;
        if ((own && assets_cached_snr(own, name, &snr_db)) ||
            (shipped && assets_cached_snr(shipped, name, &snr_db)))
            writer_row(writer, json_pack("[If]", (json_int_t)i, round(snr_db * 10.0) / 10));
    }
    writer_end_table(writer);
    writer_value(writer, "asksForCompact", json_boolean(asks_for_compact(scenario)));
    assets_destroy(own);
    assets_destroy(shipped);
    free(usual_dir);
}
