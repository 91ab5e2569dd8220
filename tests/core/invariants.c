#include "tests/core/invariants.h"

#include "daemon/core/layers.h"

typedef struct totals {
    const core_t *core;
    uint64_t used, held, promised;
    bool valid;
} totals_t;

static void check_content(totals_t *totals, const content_t *content)
{
    const core_t *core = totals->core;
    uint32_t present = 0, ready = 0;
    uint32_t admitted[2] = {0};
    for (uint32_t i = 0; i < content->block_count; i++) {
        present += content->blocks[i] != NULL;
        ready += block_is_ready(content->blocks[i]);
        totals->used += content->blocks[i] ? block_room(&core->storage, content, i) : 0;
        totals->valid &= i >= content->first_absent || !block_is_absent(content->blocks[i]);
    }
    const hold_t *hold;
    LIST_FOREACH (hold, &content->holds, link) {
        admitted[hold->is_cursor] += hold->state == HOLD_ADMITTED;
        totals->valid &= !content->whole || hold->state == HOLD_ADMITTED;
    }
    totals->held += content->held;
    totals->promised += content->promised;
    totals->valid &=
        present == content->present_count && ready == content->ready_count &&
        admitted[0] == content->references && admitted[1] == content->cursors &&
        content->held == content_holding(&core->storage, content, admitted[0], admitted[1]) &&
        (!content->whole || ready == content->block_count) &&
        (content->victim.place != 0) == (present && !content->references);
}

static void check_asset(void *object, void *user)
{
    for (const content_t *content = NULL; (content = content_next(object, content));)
        check_content(user, content);
}

bool core_check(const core_t *core)
{
    totals_t totals = {core, .valid = heap_check(&core->storage.heap)};
    id_map_each(&core->planner.assets, check_asset, &totals);
    uint64_t heap_bytes = core->storage.heap.top.offset;
    return totals.valid && totals.used == core->storage.used && totals.held == core->storage.held &&
           totals.promised == core->storage.promised &&
           core->storage.held <= core->storage.promised && core->storage.promised <= heap_bytes &&
           (core->storage.moving ||
            core->storage.used + core->storage.heap.free_bytes == heap_bytes);
}
