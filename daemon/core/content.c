#include "daemon/core/content.h"

#include "daemon/core/residency.h"
#include "schema/names.h"

#include <stdlib.h>

/* A mixer reads about this far ahead of what is heard. */
#define MIXER_LEAD_US 25000.0
#define HEAD_LOADS 4
#define LONGEST_HEAD_LOADS 10
#define BODY_SECONDS 0.07
#define SMALLEST_BODY_SHIFT 12
#define LARGEST_BODY_SHIFT 18

/* Small blocks let a playing sound hold little; a large heap has no need of that, and is quicker to
 * manage with fewer. */
static uint8_t body_shift_for(const core_t *core, uint64_t bytes, uint32_t byte_rate)
{
    uint64_t least = max_u64((uint64_t)(byte_rate * BODY_SECONDS), bytes >> 16);
    least = max_u64(least, core->heap.top.offset >> 10);
    uint8_t shift = SMALLEST_BODY_SHIFT;
    while ((shift < LARGEST_BODY_SHIFT && UINT64_C(1) << shift < least &&
            UINT64_C(32) << shift <= core->budget) ||
           UINT64_C(1) << shift < core->granule)
        shift++;
    return shift;
}

uint32_t content_head_bytes(const core_t *core, const asset_t *asset, uint64_t bytes,
                            uint32_t byte_rate)
{
    if (!byte_rate)
        return (uint32_t)bytes;
    /* Play starts as soon as the head is there, so it must give the body more time than the use
     * would have been willing to wait. */
    double load = speed_load_us(&core->speed);
    latency_t latency = planner_latency(core, asset);
    double lasts_us = fmin(fmax(latency.ms * 1000.0 + 2 * load, HEAD_LOADS * load),
                           fmax(LONGEST_HEAD_LOADS * load, 20000));
    uint64_t head = (uint64_t)((lasts_us + MIXER_LEAD_US) * 1e-6 * byte_rate);
    if (latency.level != STREAMD_LATENCY_LOW)
        head = max_u64(head, UINT64_C(1) << body_shift_for(core, bytes, byte_rate));
    head = core_round_up(core, max_u64(min_u64(head, core->budget / 16), 2048));
    return (uint32_t)(bytes <= head + head / 4 ? bytes : head);
}

content_t *content_create(asset_t *asset, const core_job_t *open)
{
    content_t *content = NEW(content_t);
    content->asset = asset;
    content->source = open->source;
    content->format = open->format;
    content->prepared = open->prepared;
    content->open_us = open->elapsed_us;
    content->entry = TABLE_NONE;
    asset->current = content;
    return content;
}

void content_publish(core_t *core, content_t *content)
{
    if (content->entry != TABLE_NONE)
        return;
    const asset_format_t *format = &content->format;
    uint32_t byte_rate = format_byte_rate(format);
    content->facts = (entry_facts_t){
        .id = content->asset->id,
        .bytes = format->bytes,
        .head_bytes = content_head_bytes(core, content->asset, format->bytes, byte_rate),
        .name_check = name_check(content->asset->name),
        .sample_rate = format->sample_rate,
        .channels = (uint16_t)format->channels,
        .kind = (uint8_t)format->kind,
        .body_shift = body_shift_for(core, format->bytes, byte_rate),
        .stamp = format->stamp,
        .loop_start = format->loop_start,
        .loop_end = format->loop_end};
    content->block_count = format->bytes ? block_at(&content->facts, format->bytes - 1) + 1 : 0;
    content->blocks = NEW_ARRAY(block_t *, content->block_count);
    content->first_absent = 0;
    content->entry = table_add_entry(&core->table, &content->facts, &content->serial);
}

uint64_t content_extent(const core_t *core, const content_t *content)
{
    /* Every block but the last is whole granules. An empty asset still takes an entry. */
    return core_round_up(core, max_u64(content->format.bytes, 1));
}

uint64_t content_holding(const core_t *core, const content_t *content, uint32_t references,
                         uint32_t cursors)
{
    uint64_t body = UINT64_C(1) << content->facts.body_shift;
    uint64_t head = core_round_up(core, content->facts.head_bytes);
    uint64_t windows = cursors ? max_u64(head, body) + (2 * (uint64_t)cursors - 1) * body : 0;
    uint64_t extent = content_extent(core, content);
    return references ? extent : min_u64(extent, windows);
}

void content_account(core_t *core, content_t *content)
{
    uint64_t held = content_holding(core, content, content->references, content->cursors);
    uint64_t promised = content->whole ? content_extent(core, content) : held;
    if (content->promised > content->held)
        TAILQ_REMOVE(&core->wholes, content, whole_link);
    if (promised > held)
        TAILQ_INSERT_TAIL(&core->wholes, content, whole_link);
    core->room_changed |= held < content->held;
    core->held += held - content->held;
    core->promised += promised - content->promised;
    content->held = held;
    content->promised = promised;
}

bool content_withdraw_whole(core_t *core, content_t *content)
{
    if (content->whole)
        table_set_whole(&core->table, content->entry, false);
    if (core->host.is_newly_held && core->host.is_newly_held(core->host.user, content->asset->id)) {
        if (content->whole)
            table_set_whole(&core->table, content->entry, true);
        return false;
    }
    content->whole = false;
    content_account(core, content);
    return true;
}

bool content_make_promisable(core_t *core, uint64_t bytes)
{
    content_t *next = TAILQ_FIRST(&core->wholes);
    while (next && core->promised + bytes > core->budget) {
        content_t *oldest = next;
        next = TAILQ_NEXT(oldest, whole_link);
        content_withdraw_whole(core, oldest);
    }
    return core->promised + bytes <= core->budget;
}

void content_offer_whole(core_t *core, content_t *content)
{
    if (content->whole || content->entry == TABLE_NONE ||
        content->ready_count < content->block_count)
        return;
    uint64_t more = content_extent(core, content) - content->promised;
    if (more && (core->held + more > core->budget || !content_make_promisable(core, more)))
        return;
    content->whole = true;
    content_account(core, content);
    table_set_whole(&core->table, content->entry, true);
}

void content_retire(core_t *core, content_t *content)
{
    asset_t *asset = content->asset;
    assert(asset->current == content);
    planner_release_rule(core, asset);
    asset->current = NULL;
    content->older = asset->retired;
    asset->retired = content;
    if (content->entry != TABLE_NONE)
        table_retire_entry(&core->table, content->entry);
    residency_rank(core, content);
}

static void unpublish(core_t *core, content_t *content)
{
    content->whole = false;
    content_account(core, content);
    table_remove_entry(&core->table, content->entry);
    content->entry = TABLE_NONE;
    content->block_count = 0;
    free(content->blocks);
    content->blocks = NULL;
}

void content_tidy(core_t *core, content_t *content)
{
    if (content->present_count || content->references || content->cursors)
        return;
    /* An empty asset is whole with no blocks, and a client may just have taken it. */
    if (content->entry != TABLE_NONE && (!content->whole || content_withdraw_whole(core, content)))
        unpublish(core, content);
    asset_t *asset = content->asset;
    if (asset->current == content || content->jobs || !LIST_EMPTY(&content->holds) ||
        content->entry != TABLE_NONE)
        return;
    content_t **link = &asset->retired;
    while (*link != content)
        link = &(*link)->older;
    *link = content->older;
    residency_forget(core, content);
    content_destroy(core, content);
}

void content_destroy(core_t *core, content_t *content)
{
    queue_remove(&core->unsaved, &content->unsaved);
    for (uint32_t i = 0; i < content->block_count; i++)
        free(content->blocks[i]);
    free(content->blocks);
    core->host.close_source(core->host.user, content->source);
    free(content);
}
