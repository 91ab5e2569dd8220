/* Keeps the profiles of the contexts that are entered, hinted at or likely to come next, and of a
 * few that were so lately. */
#ifndef STREAMD_CORE_CONTEXTS_H
#define STREAMD_CORE_CONTEXTS_H

#include "daemon/core/planner/state.h"

/* As their namesakes in core.h and inspect.h. */
context_t *contexts_enter(planner_t *planner, uint64_t id);
void contexts_leave(planner_t *planner, context_t *context);
void contexts_hint(planner_t *planner, uint64_t id, int64_t due_us);
void contexts_set_game_connected(planner_t *planner, bool connected);
void contexts_give_profile(planner_t *planner, profile_t *profile);
/* For the profile of every live context, since earlier requests may never be answered. */
void contexts_ask_again(planner_t *planner);
void contexts_refresh_profiles(planner_t *planner);
void contexts_outdate_profiles(planner_t *planner, bool (*lacks)(void *user, uint64_t context),
                               void *user);
core_progress_t contexts_progress(const planner_t *planner, const context_t *context);

/* Works out every context's weight for the present moment. */
void contexts_weigh(planner_t *planner);

/* Links, ranks or unlinks up to `at_most` rows, stopping early at the end of a pass. */
void contexts_work(planner_t *planner, size_t at_most);

/* Whether the list of an entered context is still being worked out. */
bool contexts_are_ranking(const planner_t *planner);

/* Whether any weight changes as time passes. */
bool contexts_are_live(const planner_t *planner);

void contexts_free(planner_t *planner);

#endif
