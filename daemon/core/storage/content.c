#include "daemon/core/storage/content.h"

#include "schema/names.h"

#include <stdlib.h>

content_t *content_next(const stored_asset_t *asset, const content_t *after)
{
    if (after && !content_is_current(after))
        return after->older;
    for (unsigned variant = after ? after->format.variant + 1 : 0; variant < VARIANT_COUNT;
         variant++)
        if (asset->current[variant])
            return asset->current[variant];
    return asset->retired;
}

content_t *content_create(stored_asset_t *asset, const core_job_t *open)
{
    content_t *content = NEW(content_t);
    if (!content)
        return NULL;
    content->asset = asset;
    content->source = open->source;
    content->format = open->format;
    content->layout = format_layout(&open->format);
    content->prepared = open->prepared;
    content->open_us = open->elapsed_us;
    content->entry = TABLE_NONE;
    asset->current[open->format.variant] = content;
    return content;
}

bool content_publish(storage_t *storage, content_t *content, layout_t layout)
{
    number_pool_t *entries = &storage->table.entries;
    size_t published = entries->next - entries->returned_count + 1;
    uint32_t block_count = layout.bytes ? block_at(&layout, layout.bytes - 1) + 1 : 0;
    if (!table_reserve(entries, published) || !queue_reserve(&storage->victims, published) ||
        !(content->blocks = NEW_ARRAY(block_t *, block_count)))
        return false;
    const asset_format_t *format = &content->format;
    entry_facts_t facts = {.id = entry_id(content->asset->id, format->variant),
                           .bytes = layout.bytes,
                           .head_bytes = layout.head_bytes,
                           .name_check = name_check(content->asset->name),
                           .sample_rate = format->sample_rate,
                           .channels = (uint16_t)format->channels,
                           .kind = (uint8_t)format->kind,
                           .body_shift = layout.body_shift,
                           .stamp = format->stamp,
                           .loop_start = format->loop_start,
                           .loop_end = format->loop_end};
    content->layout = layout;
    content->block_count = block_count;
    content->first_absent = 0;
    bool paged = content_is_paged(content);
    uint32_t flags = paged ? ENTRY_PAGED : format->variant == VARIANT_COMPACT ? ENTRY_COMPACT : 0;
    if (content != content_for(content->asset, content->asset->default_variant, paged))
        flags |= ENTRY_NOT_DEFAULT;
    content->entry = table_add_entry(&storage->table, &facts, flags, &content->serial);
    return true;
}

uint64_t content_room(const storage_t *storage, const content_t *content)
{
    /* The cut wastes nothing in any block but the last. An empty asset still takes a granule. */
    return storage_room(storage, content->layout.stored_bytes);
}

uint64_t content_holding(const storage_t *storage, const content_t *content, uint32_t references,
                         uint32_t cursors)
{
    uint64_t body = (uint64_t)content->layout.stored_packet_bytes << content->layout.body_shift;
    uint64_t head = block_room(storage, content, 0);
    uint64_t windows = cursors ? max_u64(head, body) + (2 * (uint64_t)cursors - 1) * body : 0;
    uint64_t all = content_room(storage, content);
    return references ? all : min_u64(all, windows);
}

void content_account(storage_t *storage, content_t *content)
{
    uint64_t held = content_holding(storage, content, content->references, content->cursors);
    uint64_t promised = content->whole ? content_room(storage, content) : held;
    if (content->promised > content->held)
        TAILQ_REMOVE(&storage->wholes, content, whole_link);
    if (promised > held)
        TAILQ_INSERT_TAIL(&storage->wholes, content, whole_link);
    storage->room_changed |= held < content->held;
    storage->held += held - content->held;
    storage->promised += promised - content->promised;
    content->held = held;
    content->promised = promised;
}

double content_resting_worth(const content_t *content, uint32_t block)
{
    const stored_asset_t *asset = content->asset;
    if (content == content_kept(asset))
        return block ? asset->body_worth : asset->head_worth;
    return content_is_current(content) || !LIST_EMPTY(&content->holds) ? 0 : WORTH_OF_RETIRED;
}

void content_rank(storage_t *storage, content_t *content)
{
    if (!content->present_count || content->references) {
        queue_remove(&storage->victims, &content->victim);
        return;
    }
    bool only_head = content->present_count == 1 && content->blocks[0];
    queue_put(&storage->victims, &content->victim, content_resting_worth(content, !only_head));
}

bool content_withdraw_whole(storage_t *storage, content_t *content)
{
    const core_host_t *host = &storage->env->host;
    if (content->whole)
        table_set_whole(&storage->table, content->entry, false);
    if (host->is_newly_held && host->is_newly_held(host->user, content->asset->id)) {
        if (content->whole)
            table_set_whole(&storage->table, content->entry, true);
        return false;
    }
    content->whole = false;
    content_account(storage, content);
    return true;
}

bool content_make_promisable(storage_t *storage, uint64_t bytes)
{
    /* First what is about to be evicted, since a use of anything else would then be a miss. */
    queue_walk_t walk = {0};
    for (queue_node_t *node; storage->promised + bytes > storage->budget &&
                             (node = queue_walk(&storage->victims, &walk));) {
        content_t *cheapest = CONTAINER_OF(node, content_t, victim);
        if (cheapest->promised > cheapest->held)
            content_withdraw_whole(storage, cheapest);
    }
    content_t *next = TAILQ_FIRST(&storage->wholes);
    while (next && storage->promised + bytes > storage->budget) {
        content_t *oldest = next;
        next = TAILQ_NEXT(oldest, whole_link);
        content_withdraw_whole(storage, oldest);
    }
    return storage->promised + bytes <= storage->budget;
}

void content_offer_whole(storage_t *storage, content_t *content)
{
    if (content->whole || content->entry == TABLE_NONE ||
        content->ready_count < content->block_count)
        return;
    uint64_t more = content_room(storage, content) - content->promised;
    if (more && (storage->held + more > storage->budget || !content_make_promisable(storage, more)))
        return;
    content->whole = true;
    content_account(storage, content);
    table_set_whole(&storage->table, content->entry, true);
    storage->events.became_whole(storage->events.user, content);
}

uint32_t content_first_absent(content_t *content)
{
    for (; content->first_absent < content->block_count; content->first_absent++)
        if (block_is_absent(content->blocks[content->first_absent]))
            return content->first_absent;
    return TABLE_NONE;
}

void content_fill_block(storage_t *storage, block_t *block, uint32_t bytes)
{
    content_t *content = block->content;
    block->filled += bytes;
    if (block->filled < block_stored_bytes(&content->layout, block->index)) {
        content->first_absent = (uint32_t)min_u64(content->first_absent, block->index);
        return;
    }
    block->slot = table_add_block(&storage->table, block_owner(content->serial, block->index),
                                  block->extent.offset, block->filled);
    block->extent.fixed = false;
    content->ready_count++;
}

void content_retire(storage_t *storage, content_t *content)
{
    stored_asset_t *asset = content->asset;
    assert(content_is_current(content));
    asset->current[content->format.variant] = NULL;
    content->older = asset->retired;
    asset->retired = content;
    if (content->entry != TABLE_NONE)
        table_retire_entry(&storage->table, content->entry);
    content_rank(storage, content);
}

static void destroy(storage_t *storage, content_t *content)
{
    for (uint32_t i = 0; i < content->block_count; i++)
        memory_free(content->blocks[i]);
    memory_free(content->blocks);
    storage->env->host.close_source(storage->env->host.user, content->source);
    memory_free(content);
}

static void unpublish(storage_t *storage, content_t *content)
{
    content->whole = false;
    content_account(storage, content);
    table_remove_entry(&storage->table, content->entry);
    content->entry = TABLE_NONE;
    content->block_count = 0;
    memory_free(content->blocks);
    content->blocks = NULL;
}

void content_tidy(storage_t *storage, content_t *content)
{
    if (content->present_count || content->references || content->cursors)
        return;
    /* An empty asset is whole with no blocks, and a client may just have taken it. */
    if (content->entry != TABLE_NONE &&
        (!content->whole || content_withdraw_whole(storage, content)))
        unpublish(storage, content);
    if (content_is_current(content) || content->jobs || !LIST_EMPTY(&content->holds) ||
        content->entry != TABLE_NONE)
        return;
    content_t **link = &content->asset->retired;
    while (*link != content)
        link = &(*link)->older;
    *link = content->older;
    if (content->set_aside)
        LIST_REMOVE(content, aside_link);
    destroy(storage, content);
}

void content_destroy_all(storage_t *storage, stored_asset_t *asset)
{
    for (variant_t variant = 0; variant < VARIANT_COUNT; variant++)
        if (asset->current[variant])
            destroy(storage, asset->current[variant]);
    for (content_t *content = asset->retired, *older; content; content = older) {
        older = content->older;
        destroy(storage, content);
    }
}
