#include "daemon/core/scheduler/pacing.h"

/* A mixer reads about this far ahead of what is heard. */
#define MIXER_LEAD_US 25000.0
#define HEAD_LOADS 4
#define LONGEST_HEAD_LOADS 10
#define SMALLEST_HEAD_BYTES 2048
#define BODY_SECONDS 0.07
#define SMALLEST_BODY_BYTES 4096
#define PAGE_BYTES (64U << 10)
#define LARGEST_STORED_BODY_BYTES (256U << 10)

#define REACH_BYTES (256U << 10)
#define UNPACED_REACH_BYTES (8U << 20)
#define HORIZON_LOADS 12
#define SHORTEST_HORIZON_US 100000.0

/* The logical bytes in the whole packets that so many stored bytes hold. */
static uint64_t logical_bytes(const layout_t *layout, uint64_t stored)
{
    return stored / layout->stored_packet_bytes * layout->packet_bytes;
}

/* Small blocks let a playing sound hold little; a large heap has no need of that, and is quicker to
 * manage with fewer. */
static uint8_t body_shift_for(const storage_t *storage, const layout_t *layout, uint32_t byte_rate)
{
    uint64_t wanted = byte_rate ? (uint64_t)(byte_rate * BODY_SECONDS) : PAGE_BYTES;
    wanted = max_u64(wanted, layout->bytes >> 16);
    wanted = max_u64(wanted, logical_bytes(layout, storage->heap.top.offset >> 10));
    for (uint8_t shift = 0;; shift++) {
        uint64_t bytes = (uint64_t)layout->packet_bytes << shift;
        uint64_t stored = (uint64_t)layout->stored_packet_bytes << shift;
        bool may_grow = stored < LARGEST_STORED_BODY_BYTES && 32 * stored <= storage->budget;
        if (bytes >= SMALLEST_BODY_BYTES && stored >= storage->granule &&
            (bytes >= wanted || !may_grow))
            return shift;
    }
}

/* The shortest head of at least `bytes` that fills its room, and leaves no last block so short that
 * it wastes most of a granule. */
static uint64_t round_head(const storage_t *storage, const layout_t *layout, uint64_t bytes)
{
    uint64_t unit = max_u64(layout->stored_packet_bytes, HEAP_UNIT);
    uint64_t stored = (layout_packets(layout, bytes - 1) + 1) * layout->stored_packet_bytes;
    stored = (max_u64(stored, storage->granule) + unit - 1) / unit * unit;
    uint64_t body = (uint64_t)layout->stored_packet_bytes << layout->body_shift;
    uint64_t last = stored < layout->stored_bytes ? (layout->stored_bytes - stored) % body : 0;
    if (last < storage->granule)
        stored += (last + unit - 1) / unit * unit;
    return logical_bytes(layout, stored);
}

/* Play starts as soon as the head is there, so it must give the body more time than the use would
 * have been willing to wait. */
double pacing_head_us(const scheduler_t *scheduler, const asset_t *asset)
{
    double load = speed_load_us(&scheduler->speed);
    return MIXER_LEAD_US + fmin(fmax(asset->latency.ms * 1000.0 + 2 * load, HEAD_LOADS * load),
                                fmax(LONGEST_HEAD_LOADS * load, 20000));
}

layout_t pacing_cut(const scheduler_t *scheduler, const asset_t *asset, layout_t layout,
                    uint32_t byte_rate, bool paged)
{
    const storage_t *storage = scheduler->storage;
    layout.body_shift = body_shift_for(storage, &layout, byte_rate);
    uint64_t head = (uint64_t)(pacing_head_us(scheduler, asset) * 1e-6 * byte_rate);
    if (paged || asset->latency.level != STREAMD_LATENCY_LOW)
        head = max_u64(head, (uint64_t)layout.packet_bytes << layout.body_shift);
    head = min_u64(head, logical_bytes(&layout, storage->budget / 16));
    head = round_head(storage, &layout, max_u64(head, SMALLEST_HEAD_BYTES));
    layout.head_bytes =
        (uint32_t)(!(byte_rate || paged) || layout.bytes <= head + head / 4 ? layout.bytes : head);
    return layout;
}

bool pacing_publish(scheduler_t *scheduler, content_t *content)
{
    return content_is_published(content) ||
           content_publish(scheduler->storage, content,
                           pacing_cut(scheduler, asset_of(content), content->layout,
                                      format_byte_rate(&content->format),
                                      content_is_paged(content)));
}

cursor_path_t pacing_path(const scheduler_t *scheduler, const hold_t *cursor)
{
    const content_t *content = cursor->content;
    core_cursor_t now;
    scheduler->env->host.read_cursor(scheduler->env->host.user, cursor->token, &now);
    cursor_path_t path = path_of(&content->layout, &content->format, now);
    uint64_t budget = logical_bytes(&content->layout, scheduler->storage->budget);
    double rate = format_byte_rate(&content->format) * 1e-6;
    path.horizon_us = fmax(HORIZON_LOADS * speed_load_us(&scheduler->speed), SHORTEST_HORIZON_US);
    if (now.unpaced || rate <= 0) {
        path.reach = min_u64(UNPACED_REACH_BYTES, budget / 8);
        path.bytes_per_us = (double)path.reach / (2 * path.horizon_us);
        return path;
    }
    path.bytes_per_us = rate * now.speed;
    path.refill_bytes = path.horizon_us * path.bytes_per_us * content->layout.stored_packet_bytes /
                        content->layout.packet_bytes;
    /* With room to spare, a longer lead covers a busy machine as well as a busy device. */
    uint64_t reach = max_u64(REACH_BYTES, min_u64(budget / 64, 4 * REACH_BYTES));
    double spare_lead = (double)min_u64(reach / 2, budget / 64) / path.bytes_per_us;
    path.horizon_us = fmax(path.horizon_us, fmin(spare_lead, 2e6));
    path.reach = max_u64(reach, (uint64_t)(2 * path.horizon_us * path.bytes_per_us));
    return path;
}

const cursor_path_t *pacing_all_paths(scheduler_t *scheduler, const content_t *content)
{
    uint32_t count = 0;
    for (const hold_t *hold = LIST_FIRST(&content->holds); count < content->cursors;
         hold = LIST_NEXT(hold, link))
        if (hold->is_cursor && hold->state == HOLD_ADMITTED)
            scheduler->paths[count++] = pacing_path(scheduler, hold);
    return scheduler->paths;
}
