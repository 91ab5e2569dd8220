/* Takes a hold from its opening, through admission to the budget, to its close or refusal, and
 * judges whether it was late. */
#ifndef STREAMD_CORE_HOLDS_H
#define STREAMD_CORE_HOLDS_H

#include "daemon/core/model.h"

/* Gives room to the holds that wait for it, the most urgent first. */
void holds_admit_waiting(core_t *core);

/* The asset's open has ended, with or without a content. */
void holds_note_opened(core_t *core, asset_t *asset, streamd_status status);

/* More of the content is ready. */
void holds_note_loaded(core_t *core, content_t *content);

/* Retires the current content, and moves the holds that are not bound to it on to the next. If it
 * has failed, those that stay and still need bytes are refused. */
void holds_retire_content(core_t *core, content_t *content, streamd_status failure);

/* Notes that the hold's first bytes are there, or are overdue. */
void hold_judge(core_t *core, hold_t *hold);

void hold_refuse(core_t *core, hold_t *hold, streamd_status status);

#endif
