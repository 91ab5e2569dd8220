/* The life of a content: its entry, what it counts for in the budget, and its turn to be evicted.
 */
#ifndef STREAMD_CORE_CONTENT_H
#define STREAMD_CORE_CONTENT_H

#include "daemon/core/storage/state.h"

#define WORTH_OF_RETIRED (-1.0)

/* One of the asset's current contents, or NULL. Either all of them are sounds, or none is. */
static inline content_t *content_any(const stored_asset_t *asset)
{
    for (variant_t variant = 0; variant < VARIANT_COUNT; variant++)
        if (asset->current[variant])
            return asset->current[variant];
    return NULL;
}

/* The asset's current content, or NULL: a sound's by `variant`, and anything else's by `paged`. */
static inline content_t *content_for(const stored_asset_t *asset, variant_t variant, bool paged)
{
    const content_t *any = content_any(asset);
    if (any && !any->format.sample_rate)
        variant = paged ? VARIANT_PAGED : VARIANT_EXACT;
    return asset->current[variant];
}

/* The current content in the variant that is worth keeping, or NULL. */
static inline content_t *content_kept(const stored_asset_t *asset)
{
    return content_for(asset, asset->variant, asset->paged);
}

static inline bool content_is_paged(const content_t *content)
{
    return content->format.variant == VARIANT_PAGED;
}

/* Goes over an asset's contents, from NULL to NULL: the current ones, then the retired. */
content_t *content_next(const stored_asset_t *asset, const content_t *after);

content_t *content_create(stored_asset_t *asset, const core_job_t *open);

/* Gives it an entry, with this cut. A block or an admitted hold must follow, or content_tidy. */
bool content_publish(storage_t *storage, content_t *content, layout_t layout);

/* The room that the whole of it takes. */
uint64_t content_room(const storage_t *storage, const content_t *content);

/* What a published content would hold with so many admitted references and cursors. */
uint64_t content_holding(const storage_t *storage, const content_t *content, uint32_t references,
                         uint32_t cursors);

/* Brings the totals up to date after a change to the content's holds or flag. */
void content_account(storage_t *storage, content_t *content);

/* What a block is worth while no cursor is heading for it. */
double content_resting_worth(const content_t *content, uint32_t block);

/* Call after a change to a content's worth, holds or blocks. */
void content_rank(storage_t *storage, content_t *content);

/* Takes the flag off other assets until `bytes` more can be promised. False if it cannot be. */
bool content_make_promisable(storage_t *storage, uint64_t bytes);

/* Flags it whole if every block is ready and the budget allows that promise. */
void content_offer_whole(storage_t *storage, content_t *content);

/* Takes the flag off. False, with nothing changed, if a client has just taken a hold. */
bool content_withdraw_whole(storage_t *storage, content_t *content);

/* The first block that is neither there nor on its way, or TABLE_NONE. */
uint32_t content_first_absent(content_t *content);

/* Counts bytes that were read into a block, and publishes it once it is full. */
void content_fill_block(storage_t *storage, block_t *block, uint32_t bytes);

/* New holds no longer get this content. */
void content_retire(storage_t *storage, content_t *content);

/* Drops what it no longer needs: its entry, or all of it if it is retired. It may be freed. */
void content_tidy(storage_t *storage, content_t *content);

void content_destroy_all(storage_t *storage, stored_asset_t *asset);

#endif
