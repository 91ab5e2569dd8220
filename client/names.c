/* Registers names in the region, where the daemon can read them whenever it needs to. Two threads
 * that register one name at once may each get a number for it, which does no harm.
 *
 * A number's kind never changes, since the daemon reads it once. When a name that was AUTO is given
 * a kind, it gets a new number. */
#include "client/names.h"

#include "schema/ranges.h"

streamd_asset streamd_asset_id(const char *name)
{
    return (streamd_asset){name ? name_id(name) : 0};
}

streamd_context streamd_context_id(const char *name)
{
    return (streamd_context){name ? name_id(name) : 0};
}

static _Atomic uint32_t *find_cell(const streamd_client *client, uint64_t id, bool is_context)
{
    /* The last level in use has the most names, so it is tried first. */
    unsigned levels = 1;
    while (PEEK(client->names.count) > name_level_limit(levels - 1))
        levels++;
    for (unsigned level = levels; level-- > 0;) {
        uint32_t mask = 2 * name_level_limit(level) - 1;
        for (uint32_t at = name_cell(id) & mask;; at = (at + 1) & mask) {
            _Atomic uint32_t *cell = &client->names.index[level][at];
            uint32_t item = atomic_load_explicit(cell, memory_order_acquire);
            if (!item)
                break;
            uint32_t number = name_cell_number(item, is_context);
            if (number < REGION_MAX_NAMES && client->names.known[number].id == id)
                return cell;
        }
    }
    return NULL;
}

uint32_t names_search(const streamd_client *client, uint64_t id, bool is_context)
{
    _Atomic uint32_t *cell = find_cell(client, id, is_context);
    return cell ? name_cell_number(atomic_load(cell), is_context) : TABLE_NONE;
}

static bool take(_Atomic uint32_t *used, uint32_t amount, uint32_t limit, uint32_t *start)
{
    *start = atomic_load(used);
    do {
        if (amount > limit - *start)
            return false;
    } while (!atomic_compare_exchange_weak(used, start, *start + amount));
    return true;
}

static void add_to_index(streamd_client *client, uint64_t id, uint32_t number, bool is_context)
{
    unsigned level = 0;
    while (number >= name_level_limit(level))
        level++;
    uint32_t mask = 2 * name_level_limit(level) - 1;
    for (uint32_t cell = name_cell(id) & mask;; cell = (cell + 1) & mask) {
        uint32_t empty = 0;
        if (atomic_compare_exchange_strong(&client->names.index[level][cell], &empty,
                                           (number + 1) | (is_context ? NAME_CELL_CONTEXT : 0)))
            return;
    }
}

/* TABLE_NONE if the table is full. */
static uint32_t add_name(streamd_client *client, const char *name, uint8_t kind)
{
    region_t *region = &client->region;
    uint32_t bytes = (uint32_t)strlen(name);
    uint32_t offset, number;
    if (!take(&client->names.text_used, bytes + 1, region->text_bytes, &offset) ||
        !take(&client->names.count, 1, region->max_names, &number))
        return TABLE_NONE;
    memcpy(region->text + offset, name, bytes + 1);
    region->names[number] = (region_name_t){offset, (uint16_t)bytes, kind, 0};
    client->names.known[number].id = name_id(name);
    client->names.checks[number] = name_check(name);
    return number;
}

static streamd_status register_name(streamd_client *client, const char *name, uint8_t kind,
                                    uint64_t *id_out)
{
    bool is_context = kind == NAME_KIND_CONTEXT;
    uint64_t id = name_id(name);
    /* A change is followed by another look, in case another thread's came first. */
    while (id) {
        _Atomic uint32_t *cell = find_cell(client, id, is_context);
        uint32_t item = cell ? atomic_load(cell) : 0;
        if (cell) {
            const region_name_t *known = &client->region.names[name_cell_number(item, is_context)];
            if (!names_equal(name, client->region.text + known->text_offset))
                break;
            if (known->kind != STREAMD_KIND_AUTO || kind == STREAMD_KIND_AUTO) {
                if (!kind_serves(known->kind, kind))
                    return STREAMD_ERROR_WRONG_KIND;
                *id_out = id;
                return STREAMD_OK;
            }
        }
        uint32_t number = add_name(client, name, kind);
        if (number == TABLE_NONE)
            return STREAMD_ERROR_TOO_MANY_NAMES;
        if (cell)
            atomic_compare_exchange_strong(cell, &item, number + 1);
        else
            add_to_index(client, id, number, is_context);
    }
    return STREAMD_ERROR_ID_CLASH;
}

streamd_status streamd_register_asset(streamd_client *client, const char *name, streamd_kind kind,
                                      streamd_asset *asset)
{
    if (asset)
        asset->id = 0;
    if (!client || !name || !asset || (unsigned)kind > STREAMD_KIND_BLOB)
        return STREAMD_ERROR_ARGUMENT;
    if (!name_is_valid_asset(name))
        return STREAMD_ERROR_BAD_NAME;
    return register_name(client, name, (uint8_t)kind, &asset->id);
}

streamd_status streamd_register_range(streamd_client *client, const char *file, uint64_t offset,
                                      uint64_t bytes, streamd_asset *asset)
{
    if (asset)
        asset->id = 0;
    if (!client || !file || !asset || !bytes)
        return STREAMD_ERROR_ARGUMENT;
    char name[NAME_MAX_BYTES + 1];
    if (!name_is_valid_asset(file) || !range_name_make(name, file, (byte_range_t){offset, bytes}))
        return STREAMD_ERROR_BAD_NAME;
    const table_header_t *table = client->mappings[atomic_load(&client->newest)].table.header;
    if (table && !(table->features & TABLE_EXTENDED) && client_is_connected(client))
        return STREAMD_ERROR_UNSUPPORTED;
    return register_name(client, name, STREAMD_KIND_BLOB, &asset->id);
}

streamd_status streamd_register_context(streamd_client *client, const char *name,
                                        streamd_context *context)
{
    if (context)
        context->id = 0;
    if (!client || !name || !context)
        return STREAMD_ERROR_ARGUMENT;
    if (!name_is_valid_context(name))
        return STREAMD_ERROR_BAD_NAME;
    return register_name(client, name, NAME_KIND_CONTEXT, &context->id);
}

/* Returns the number of the name that stands for it, or TABLE_NONE if the table is full. */
static uint32_t add_declaration(streamd_client *client, uint32_t context, const char *asset,
                                streamd_latency latency)
{
    region_t *region = &client->region;
    const uint32_t slack = _Alignof(region_declaration_t) - 1;
    uint32_t bytes = (uint32_t)strlen(asset);
    uint32_t offset, number;
    if (!take(&client->names.text_used, slack + (uint32_t)sizeof(region_declaration_t) + bytes,
              region->text_bytes, &offset) ||
        !take(&client->names.count, 1, region->max_names, &number))
        return TABLE_NONE;
    offset = (offset + slack) & ~slack;
    region->names[number] = (region_name_t){offset, .kind = NAME_KIND_DECLARATION};
    region_declaration_t *record = region_declaration(region, offset + 1);
    record->context = context;
    record->latency = latency;
    record->text_bytes = bytes;
    memcpy(record->text, asset, bytes);

    uint32_t last = atomic_load(&client->names.last_declaration);
    for (uint32_t next = 0;
         !atomic_compare_exchange_strong(region_next_declaration(region, last), &next, offset + 1);
         next = 0)
        last = next;
    atomic_store(&client->names.last_declaration, offset + 1);
    return number;
}

/* A declaration is indexed like a context, under an ID made of its two, so that a game may repeat
 * its lists at every load. */
streamd_status streamd_declare(streamd_client *client, streamd_context context,
                               const char *asset_or_glob, streamd_latency latency)
{
    if (!client || !asset_or_glob || (unsigned)latency > STREAMD_LATENCY_HIGH)
        return STREAMD_ERROR_ARGUMENT;
    if (!name_is_valid_asset(asset_or_glob))
        return STREAMD_ERROR_BAD_NAME;
    uint32_t context_number = names_find(client, context.id, true);
    if (context_number == TABLE_NONE)
        return STREAMD_ERROR_UNREGISTERED;

    uint64_t id = (context.id ^ context.id >> 29) * 0x9e3779b97f4a7c15U + name_id(asset_or_glob);
    _Atomic uint32_t *cell = find_cell(client, id, true);
    if (cell) {
        region_name_t known = client->region.names[name_cell_number(atomic_load(cell), true)];
        if (known.kind != NAME_KIND_DECLARATION)
            return STREAMD_ERROR_ID_CLASH;
        if (region_declaration(&client->region, known.text_offset + 1)->latency == latency)
            return STREAMD_OK;
    }
    uint32_t number = add_declaration(client, context_number, asset_or_glob, latency);
    if (number == TABLE_NONE)
        return STREAMD_ERROR_TOO_MANY_NAMES;
    client->names.known[number].id = id;
    if (cell)
        atomic_store(cell, (number + 1) | NAME_CELL_CONTEXT);
    else
        add_to_index(client, id, number, true);
    client_ring(client);
    return STREAMD_OK;
}
