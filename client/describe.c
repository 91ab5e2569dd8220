/* Tells an asset's format: from the entry that a hold is bound to, or without a hold from the
 * daemon's descriptions (schema/descriptions.h). */
#include "client/names.h"
#include "client/view.h"
#include "schema/descriptions.h"
#include "schema/sized.h"

static void give_info(const entry_facts_t *facts, streamd_info *info)
{
    layout_t layout = entry_layout(facts, 0);
    streamd_info result = {.kind = facts->kind,
                           .bytes = facts->bytes,
                           .frames = layout_frames(&layout),
                           .content = facts->stamp,
                           .loop_start = facts->loop_start,
                           .loop_end = facts->loop_end,
                           .sample_rate = facts->sample_rate,
                           .channels = facts->channels};
    sized_give(info, &result, sizeof result, SIZE_THROUGH(streamd_info, channels));
}

streamd_status streamd_get_info(streamd_client *client, streamd_handle handle, streamd_info *info)
{
    view_t view;
    if (!info)
        return STREAMD_ERROR_ARGUMENT;
    if (!view_open(client, handle, &view))
        return STREAMD_ERROR_STALE_HANDLE;
    do {
        streamd_status status = view_bind(client, &view);
        if (status != STREAMD_OK)
            return status;
    } while (!view_commit(client, &view, view.facts.stamp));
    give_info(&view.facts, info);
    return STREAMD_OK;
}

/* False if there is no record, or the daemon is writing it. */
static bool read_description(descriptions_t *all, uint64_t id, description_facts_t *facts)
{
    uint32_t item = atomic_load(description_link(all, id));
    if (!item)
        return false;
    const description_t *record = &all->records[item - 1];
    uint64_t version = atomic_load(&record->version);
    bool same_id = PEEK(record->id) == id;
    *facts = record->facts;
    atomic_thread_fence(memory_order_acquire);
    return same_id && !(version & 1) && PEEK(record->version) == version;
}

/* PENDING if the daemon has not described it as the kind that it is registered with. */
static streamd_status find_description(streamd_client *client, descriptions_t *all, uint32_t name,
                                       entry_facts_t *facts)
{
    description_facts_t found;
    uint8_t kind = client->region.names[name].kind;
    if (!read_description(all, client->names.known[name].id, &found) ||
        found.status == STREAMD_PENDING)
        return STREAMD_PENDING;
    if (found.name_check != client->names.checks[name])
        return STREAMD_ERROR_ID_CLASH;
    if (found.status < 0 ? found.kind != kind : !kind_serves(found.kind, kind))
        return STREAMD_PENDING;
    *facts = (entry_facts_t){.bytes = found.bytes,
                             .sample_rate = found.sample_rate,
                             .channels = found.channels,
                             .kind = kind ? kind : found.kind,
                             .stamp = found.stamp,
                             .loop_start = found.loop_start,
                             .loop_end = found.loop_end};
    return found.status;
}

/* All that a daemon of release 1.0 can tell is in the entries of its heap. */
static streamd_status find_entry(streamd_client *client, const table_t *table, uint32_t name,
                                 entry_facts_t *facts)
{
    uint64_t id = client->names.known[name].id;
    uint32_t entry = entry_find(table, id);
    if (entry != TABLE_NONE && (entry_read(&table->entries[entry], facts) & ENTRY_CURRENT) &&
        facts->id == id && facts->name_check == client->names.checks[name] &&
        kind_serves(facts->kind, client->region.names[name].kind))
        return STREAMD_OK;
    return client_is_connected(client) ? STREAMD_ERROR_UNSUPPORTED : STREAMD_PENDING;
}

streamd_status streamd_describe(streamd_client *client, streamd_asset asset, streamd_info *info)
{
    if (!client || !info)
        return STREAMD_ERROR_ARGUMENT;
    uint32_t name = names_find(client, asset.id, false);
    if (name == TABLE_NONE)
        return STREAMD_ERROR_UNREGISTERED;
    const table_t *table = &client->mappings[atomic_load(&client->newest)].table;
    descriptions_t *all = table->header ? descriptions_of(table->header) : NULL;
    entry_facts_t facts;
    streamd_status status = all             ? find_description(client, all, name, &facts)
                            : table->header ? find_entry(client, table, name, &facts)
                                            : STREAMD_PENDING;
    if (status == STREAMD_OK) {
        give_info(&facts, info);
        return STREAMD_OK;
    }
    /* After an error too, since a daemon that watches no files would never see the file mended. */
    atomic_store(&client->region.header->to_describe[name % REGION_DESCRIBE_REQUESTS], name + 1);
    client_ring(client);
    return status < 0 ? status : client_waiting_status(client);
}
