/* What an asset is worth in the heap, and its place in the list. */
#ifndef STREAMD_CORE_WORTH_H
#define STREAMD_CORE_WORTH_H

#include "daemon/core/planner/state.h"

/* Works both out anew. */
void worth_rank(planner_t *planner, asset_t *asset);

/* The same, after a job for the asset. What the planner has begun to load stays at the front. */
void worth_note_loaded(planner_t *planner, asset_t *asset, bool planned);

/* Whether its head is to be loaded from the heads file, together with the others. */
bool worth_find_head(const planner_t *planner, const asset_t *asset, head_record_t *record);

/* Finds the least worth that still gets room. */
void worth_cut_list(planner_t *planner);

/* Whether half the budget stands empty while assets that were left out would now be in the list, as
 * when files turn out smaller than was guessed. The sweep could take minutes to reach them. */
bool worth_list_has_grown(const planner_t *planner);

/* Describes an asset of the list, which it has reached in this form. */
plan_entry_t worth_describe(const planner_t *planner, const asset_t *asset, plan_form_t form);

#endif
