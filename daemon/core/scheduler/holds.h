/* Takes a hold from its opening, through admission to the budget, to its close or refusal, and
 * finds out whether it was late. */
#ifndef STREAMD_CORE_HOLDS_H
#define STREAMD_CORE_HOLDS_H

#include "daemon/core/scheduler/state.h"

/* `cause` is the likeliest one, should it be late. */
hold_t *hold_open(scheduler_t *scheduler, const core_hold_request_t *request, late_cause_t cause);
void hold_close(scheduler_t *scheduler, hold_t *hold);

/* Takes a reference of the core's own on a content that is flagged whole. It is refused, without a
 * word to the host, once that content is retired or wanted as another kind. */
hold_t *hold_keep(scheduler_t *scheduler, content_t *content);

/* As core_review_hold, core_hold_waits and core_hold_ran_dry. */
void hold_review(scheduler_t *scheduler, hold_t *hold);
void hold_wait_again(scheduler_t *scheduler, hold_t *hold, int64_t since_us);
void hold_ran_dry(scheduler_t *scheduler, hold_t *hold);

/* Gives room to the holds that wait for it, the most urgent first. */
void holds_admit_waiting(scheduler_t *scheduler);

/* The asset's open has ended. If it failed, only the holds that ask for the same are refused. */
void holds_note_opened(scheduler_t *scheduler, asset_t *asset, const core_job_t *open);

void holds_note_whole(scheduler_t *scheduler, content_t *content);
void holds_review_soon(scheduler_t *scheduler, content_t *content);

/* More of the content is ready. */
void holds_note_loaded(scheduler_t *scheduler, content_t *content);

/* Retires the content, and moves the holds that are not bound to it on to the next. If it
 * has failed, those that stay and still need bytes are refused. */
void holds_retire_content(scheduler_t *scheduler, content_t *content, streamd_status failure);

/* The same for every current content of an asset. */
void holds_retire_asset(scheduler_t *scheduler, asset_t *asset);

/* Notes that the hold's first bytes are there, or are overdue. */
void hold_check_deadline(scheduler_t *scheduler, hold_t *hold);

void hold_refuse(scheduler_t *scheduler, hold_t *hold, streamd_status status);

#endif
