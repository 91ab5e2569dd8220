/* The life of a content: how it is cut into blocks, its entry, and what it counts for in the
 * budget. */
#ifndef STREAMD_CORE_CONTENT_H
#define STREAMD_CORE_CONTENT_H

#include "daemon/core/model.h"

/* How an asset would be cut now. `byte_rate` is zero for anything but a sound. */
uint32_t content_head_bytes(const core_t *core, const asset_t *asset, uint64_t bytes,
                            uint32_t byte_rate);

content_t *content_create(asset_t *asset, const core_job_t *open);

/* Gives it an entry if it has none. A block or an admitted hold must follow, or content_tidy. */
void content_publish(core_t *core, content_t *content);

/* The room that the whole of it takes. */
uint64_t content_extent(const core_t *core, const content_t *content);

/* What a published content would hold with so many admitted references and cursors. */
uint64_t content_holding(const core_t *core, const content_t *content, uint32_t references,
                         uint32_t cursors);

/* Brings the core's totals up to date after a change to the content's holds or flag. */
void content_account(core_t *core, content_t *content);

/* Takes the flag off other assets until `bytes` more can be promised. False if it cannot be. */
bool content_make_promisable(core_t *core, uint64_t bytes);

/* Flags it whole if every block is ready and the budget allows that promise. */
void content_offer_whole(core_t *core, content_t *content);

/* Takes the flag off. False, with nothing changed, if a client has just taken a hold. */
bool content_withdraw_whole(core_t *core, content_t *content);

/* New holds no longer get this content. */
void content_retire(core_t *core, content_t *content);

/* Drops what it no longer needs: its entry, or all of it if it is retired. It may be freed. */
void content_tidy(core_t *core, content_t *content);

void content_destroy(core_t *core, content_t *content);

#endif
