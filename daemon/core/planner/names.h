/* The assets that the core knows, by ID. */
#ifndef STREAMD_CORE_NAMES_H
#define STREAMD_CORE_NAMES_H

#include "daemon/core/planner/state.h"

/* As core_asset. */
asset_t *names_add(planner_t *planner, const char *name, streamd_status *status);

/* Changes the letter case or slashes of the name, once, unless a file has been found by it. True if
 * it did. */
bool names_respell(asset_t *asset, const char *name);

void names_apply_rules(planner_t *planner, asset_t *asset);

/* Sets which variant is worth keeping: the one that the game is likeliest to ask for. */
void names_choose_variant(planner_t *planner, asset_t *asset);

/* Frees assets that nobody refers to and that have no file, or a game that makes names up would
 * fill the table for every later one. A pass waits until there are many, and goes a slice at a
 * time. True while there is more to do. */
bool names_forget(planner_t *planner);

/* Frees every asset and its contents. */
void names_free(planner_t *planner);

#endif
