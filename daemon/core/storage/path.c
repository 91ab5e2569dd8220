#include "daemon/core/storage/path.h"

#include "base/numbers.h"

static uint32_t next_block(const cursor_path_t *path, uint32_t block)
{
    uint64_t end = block_end(path->layout, block);
    if (path->loop_end && end >= path->loop_end)
        return block_at(path->layout, path->loop_start);
    return end < path->layout->bytes ? block + 1 : TABLE_NONE;
}

cursor_path_t path_of(const layout_t *layout, const asset_format_t *format, core_cursor_t cursor)
{
    uint64_t size = layout->frame_bytes;
    cursor_path_t path = {layout, min_u64(cursor.frame, layout_frames(layout)) * size,
                          .window = {TABLE_NONE, TABLE_NONE}};
    entry_facts_t facts = {.bytes = format->bytes,
                           .channels = (uint16_t)format->channels,
                           .loop_start = format->loop_start,
                           .loop_end = format->loop_end};
    if (cursor.loop && loop_resolve(&facts, &cursor.loop_start, &cursor.loop_end) &&
        path.position <= cursor.loop_end * size) {
        path.loop_start = cursor.loop_start * size;
        path.loop_end = cursor.loop_end * size;
        if (path.position == path.loop_end)
            path.position = path.loop_start;
    }
    if (path.position < layout->bytes) {
        path.window[0] = block_at(layout, path.position);
        path.window[1] = next_block(&path, path.window[0]);
    }
    return path;
}

uint64_t path_distance(const cursor_path_t *path, uint32_t block)
{
    uint64_t start = block_start(path->layout, block);
    uint64_t end = block_end(path->layout, block);
    if (end > path->position)
        return start > path->position ? start - path->position : 0;
    if (!path->loop_end || end <= path->loop_start)
        return PATH_NEVER;
    return path->loop_end - path->position + max_u64(start, path->loop_start) - path->loop_start;
}
