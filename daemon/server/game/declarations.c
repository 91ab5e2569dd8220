#include "daemon/server/game/declarations.h"

#include "schema/names.h"

#include <sys/param.h>

#define DECLARATIONS_PER_TURN 256

static uint32_t next_link(const game_declarations_t *declarations)
{
    return declarations->declarer ? atomic_load(region_next_declaration(
                                        &declarations->region->shared, declarations->last))
                                  : 0;
}

/* False if the record makes no sense. Each takes a name, so a longer list runs in a circle. */
static bool take_record(game_declarations_t *declarations, uint32_t link)
{
    const region_t *shared = &declarations->region->shared;
    uint32_t room = shared->text_bytes - (uint32_t)sizeof(region_declaration_t);
    uint32_t offset = link - 1;
    if (offset > room || offset % _Alignof(region_declaration_t) ||
        declarations->count++ == shared->max_names)
        return false;
    const region_declaration_t *record = region_declaration(shared, link);
    const volatile region_declaration_t *fields = record;
    uint32_t bytes = fields->text_bytes, latency = fields->latency;
    if (bytes > NAME_MAX_BYTES || bytes > room - offset)
        return false;
    char asset[NAME_MAX_BYTES + 1] = "";
    memcpy(asset, record->text, bytes);
    const game_name_t *context = game_name(declarations->region, fields->context, true);
    if (declarations->region->damaged || !name_is_valid_asset(asset))
        return false;
    if (context)
        declarer_add(declarations->declarer, context->text, asset,
                     (latency_t){latency & 3, MIN(latency >> 2, LATENCY_MAX_MS)});
    declarations->last = link;
    return true;
}

bool game_declarations_sync(game_declarations_t *declarations)
{
    for (unsigned taken = 0; taken < DECLARATIONS_PER_TURN; taken++) {
        uint32_t link = next_link(declarations);
        if (!link)
            return false;
        if (!take_record(declarations, link)) {
            declarations->region->damaged = true;
            return false;
        }
    }
    return true;
}

bool game_declarations_are_unread(const game_declarations_t *declarations)
{
    return next_link(declarations) != 0;
}
