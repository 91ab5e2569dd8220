#include "tests/core/rig.h"

#include "base/memory.h"
#include "daemon/core/heap/table.h"
#include "tests/core/invariants.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

typedef struct rig_source {
    unsigned file;
    uint64_t stamp;
    uint64_t stored_bytes;
} rig_source_t;

static void start_job(void *user, core_job_t *job)
{
    rig_t *rig = user;
    rig->jobs[rig->job_count++] = job;
}

static void close_source(void *user, void *source)
{
    (void)user;
    free(source);
}

static void request_profile(void *user, uint64_t context)
{
    (void)user, (void)context;
}

static void read_cursor(void *user, void *token, core_cursor_t *cursor)
{
    (void)user;
    *cursor = ((rig_hold_t *)token)->cursor;
}

static void refuse(void *user, void *token, streamd_status status)
{
    (void)user;
    ((rig_hold_t *)token)->error = status;
}

static void report_late(void *user, void *token, late_cause_t cause)
{
    (void)user;
    ((rig_hold_t *)token)->late++;
    ((rig_hold_t *)token)->cause = cause;
}

static uint32_t bound_serial(void *user, void *token)
{
    (void)user;
    return ((rig_hold_t *)token)->serial;
}

static bool is_pinned(void *user, uint64_t owner)
{
    const rig_t *rig = user;
    for (size_t i = 0; i < COUNT_OF(rig->holds); i++)
        if (rig->holds[i].pin == owner)
            return true;
    return false;
}

rig_t *rig_create(uint64_t budget)
{
    rig_t *rig = NEW(rig_t);
    core_options_t options = {.host = {rig, start_job, close_source, request_profile, read_cursor,
                                       refuse, report_late, bound_serial, .is_pinned = is_pinned},
                              .heap = memory_zeroed(1, budget),
                              .heap_bytes = budget,
                              .table = memory_zeroed(1, table_bytes_for(budget)),
                              .latencies = LATENCY_CLASSES_DEFAULT};
    rig->core = core_create(&options, 0);
    rig->mapping = (mapping_t){table_at(options.table), .heap.bytes = options.heap};
    return rig;
}

void rig_destroy(rig_t *rig)
{
    for (size_t i = 0; i < COUNT_OF(rig->holds); i++)
        rig_close(rig, &rig->holds[i]);
    core_destroy(rig->core);
    free(rig->mapping.heap.bytes);
    free(rig->mapping.table.header);
    free(rig);
}

core_asset_t *rig_asset(rig_t *rig, unsigned file)
{
    char name[32];
    snprintf(name, sizeof name, "files/%04u", file);
    streamd_status status;
    return core_asset(rig->core, name, &status);
}

rig_hold_t *rig_open(rig_t *rig, size_t index, unsigned file, bool is_cursor, streamd_latency level)
{
    rig_hold_t *hold = &rig->holds[index];
    CHECK(!hold->hold);
    *hold = (rig_hold_t){.file = file,
                         .is_cursor = is_cursor,
                         .cursor = hold->cursor,
                         .store = hold->store,
                         .kind = hold->kind};
    hold->cursor.speed = 1;
    core_hold_request_t request = {.asset = rig_asset(rig, file),
                                   .kind = hold->kind,
                                   .is_cursor = is_cursor,
                                   .latency = latency_resolve(&LATENCY_CLASSES_DEFAULT, level, 0),
                                   .since_us = rig->now_us,
                                   .token = hold,
                                   .store = hold->store};
    rig_bind(rig, hold);
    hold->hold = core_open_hold(rig->core, &request);
    core_note_use(rig->core, request.asset, request.latency, 1);
    return hold;
}

void rig_close(rig_t *rig, rig_hold_t *hold)
{
    if (hold->hold)
        core_close_hold(rig->core, hold->hold);
    *hold = (rig_hold_t){0};
}

void rig_tick(rig_t *rig, int64_t elapsed_us)
{
    core_tick(rig->core, rig->now_us += elapsed_us);
    CHECK(core_check(rig->core));
}

unsigned rig_job_file(const rig_t *rig, size_t index)
{
    return strtoul(strrchr(rig->jobs[index]->name, '/') + 1, NULL, 10);
}

static void do_job(rig_t *rig, core_job_t *job, unsigned number)
{
    rig_file_t *file = &rig->files[number];
    job->prepared = true;
    if (file->missing) {
        job->status = job->kind == JOB_OPEN ? STREAMD_ERROR_NOT_FOUND : STREAMD_ERROR_READ;
    } else if (job->kind == JOB_OPEN && file->compact_fails && job->variant == VARIANT_COMPACT) {
        job->status = STREAMD_ERROR_READ;
    } else if (job->kind == JOB_OPEN) {
        bool is_sound = file->is_sound && job->asset_kind != STREAMD_KIND_BLOB;
        rig_source_t *source = job->source = NEW(rig_source_t);
        *source = (rig_source_t){number, .stamp = (uint64_t)file->generation * RIG_FILES + number};
        job->format = (asset_format_t){is_sound ? STREAMD_KIND_SOUND : STREAMD_KIND_BLOB,
                                       is_sound * 44100,
                                       is_sound,
                                       file->bytes,
                                       .stamp = source->stamp,
                                       .variant = is_sound ? job->variant : VARIANT_EXACT};
        source->stamp = job->format.variant ? ~source->stamp : source->stamp;
        source->stored_bytes = format_layout(&job->format).stored_bytes;
    } else if (job->kind == JOB_READ) {
        uint64_t stamp = ((rig_source_t *)job->source)->stamp;
        uint64_t at = job->offset;
        for (const struct iovec *part = job->parts; part < job->parts + job->part_count; part++)
            for (size_t i = 0; i < part->iov_len; i++)
                ((uint8_t *)part->iov_base)[i] = pattern_byte(stamp, at++);
        CHECK(at == job->offset + job->bytes && at <= ((rig_source_t *)job->source)->stored_bytes);
        file->reads++;
        file->bytes_read += job->bytes;
    }
}

void rig_finish(rig_t *rig, size_t index)
{
    CHECK(index < rig->job_count);
    core_job_t *job = rig->jobs[index];
    do_job(rig, job, rig_job_file(rig, index));
    memmove(&rig->jobs[index], &rig->jobs[index + 1], (--rig->job_count - index) * sizeof job);
    job->elapsed_us = device_model_cost_us(device_model_find("hdd"), job->bytes, false);
    core_set_time(rig->core, rig->now_us += job->elapsed_us);
    core_finish_job(rig->core, job);
    rig_tick(rig, 0);
}

void rig_settle(rig_t *rig)
{
    /* A tick may only rank or compact, and leave the next job to a later one. */
    for (int idle = 0; idle < 20; idle++) {
        rig_tick(rig, 100);
        for (; rig->job_count; idle = 0)
            rig_finish(rig, 0);
    }
}

bool rig_bind(rig_t *rig, rig_hold_t *hold)
{
    /* A cursor that waits for room does not keep its entry alive. */
    if (hold->is_cursor && rig->mapping.table.entries[hold->entry].state >> 32 != hold->serial)
        hold->serial = 0;
    if (hold->serial || hold->error)
        return hold->serial;
    const table_t *table = &rig->mapping.table;
    uint64_t id = core_asset_id(rig_asset(rig, hold->file));
    for (variant_t variant = 0; variant < VARIANT_COUNT; variant++) {
        uint32_t entry = entry_find(table, entry_id(id, variant));
        entry_facts_t facts;
        uint64_t state = entry == TABLE_NONE ? 0 : entry_read(&table->entries[entry], &facts);
        if (!(state & (hold->is_cursor ? ENTRY_CURRENT : ENTRY_WHOLE)) ||
            !entry_serves(table, &facts, state, hold->store) ||
            !kind_serves(facts.kind, hold->kind))
            continue;
        bool suits = entry_suits(table, &facts, state, hold->is_cursor);
        if (!suits && !(hold->is_cursor && !hold->hold && (state & ENTRY_WHOLE)))
            continue;
        CHECK(!hold->serial);
        hold->serial = state >> 32;
        hold->entry = entry;
        hold->facts = facts;
        hold->state = state;
        if (!suits)
            break;
    }
    return hold->serial;
}

uint64_t rig_read(rig_t *rig, rig_hold_t *hold, uint64_t offset, uint64_t bytes)
{
    uint8_t copy[1024] = {0};
    uint64_t at = offset;
    while (rig_bind(rig, hold) && at < offset + bytes && at < hold->facts.bytes) {
        layout_t layout = entry_layout(&hold->facts, hold->state);
        uint32_t block = block_at(&layout, at);
        uint64_t end = block_end(&layout, block);
        end = end < offset + bytes ? end : offset + bytes;
        end = end < at + sizeof copy ? end : at + sizeof copy;
        uint64_t owner = block_owner(hold->serial, block);
        _Atomic uint32_t hint = 0;
        const table_slot_t *slot = slot_find(&rig->mapping.table, owner, &hint);
        uint64_t start = block_stored_start(&layout, block);
        uint64_t from = layout_stored_offset(&layout, at);
        uint64_t to = layout_stored_offset(&layout, end - 1) + 1;
        if (!slot || !block_copy(&rig->mapping, slot, owner, from - start, to - start, copy))
            break;
        uint64_t pattern = hold->state & ENTRY_COMPACT ? ~hold->facts.stamp : hold->facts.stamp;
        for (uint8_t *byte = copy; from < to; from++)
            CHECK(*byte++ == pattern_byte(pattern, from));
        at = end;
    }
    return at - offset;
}

core_status_t rig_status(const rig_t *rig)
{
    core_status_t status;
    core_get_status(rig->core, &status);
    return status;
}
