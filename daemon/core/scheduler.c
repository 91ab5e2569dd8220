#include "daemon/core/scheduler.h"

#include "daemon/core/content.h"
#include "daemon/core/demand.h"
#include "daemon/core/holds.h"
#include "daemon/core/residency.h"

#include <stdlib.h>
#include <string.h>

/* How much expected device time may be handed out at once. */
#define QUEUE_US 2000
#define MAX_RUN_BLOCKS 256
#define SHORTEST_SLICE_BYTES (64U << 10)
#define LONGEST_SLICE_BYTES (4U << 20)
#define STALL_GRACE_US 10000
/* Opens can be slow, so some loaders are always kept from them. */
#define MAX_STALLED_OPENS 8
/* How often a file is tried while it is being written. */
#define REOPEN_US 100000
#define STARTS_PER_TICK 256

/* One read is long enough to be worth its seek, and short enough for a miss to overtake. */
static uint64_t slice_bytes(const core_t *core)
{
    double us = fmax(core->speed.seek_us / 2, QUEUE_US / 4.0);
    return min_u64(max_u64((uint64_t)(us / core->speed.us_per_byte), SHORTEST_SLICE_BYTES),
                   LONGEST_SLICE_BYTES);
}

static job_t *new_job(job_kind_t kind, asset_t *asset, content_t *content, unsigned parts)
{
    job_t *job = memory_zeroed(1, sizeof *job + parts * sizeof job->parts[0]);
    job->public = (core_job_t){.kind = kind,
                               .name = asset->name,
                               .source = content ? content->source : NULL,
                               .parts = job->parts,
                               .part_count = parts};
    job->asset = asset;
    job->content = content;
    return job;
}

static void start(core_t *core, job_t *job, double expected_us)
{
    job->expected_us = (int64_t)ceil(expected_us);
    core->queued_us += job->expected_us;
    job->stalls_at_us = core->now_us + core->queued_us + job->expected_us + STALL_GRACE_US;
    TAILQ_INSERT_TAIL(&core->jobs, job, link);
    core->job_count++;
    if (job->content)
        job->content->jobs++;
    job->continues =
        core->last_read_asset == job->asset && core->last_read_end == job->public.offset;
    core->last_read_asset = job->public.kind == JOB_PREPARE ? NULL : job->asset;
    core->last_read_end = job->public.offset + job->public.bytes;
    core->host.start_job(core->host.user, &job->public);
}

bool scheduler_start_open(core_t *core, asset_t *asset, streamd_kind kind, bool planned)
{
    if (core->stalled_opens >= MAX_STALLED_OPENS ||
        (asset->failure == STREAMD_ERROR_CHANGED && core->now_us < asset->opened_us + REOPEN_US))
        return false;
    job_t *job = new_job(JOB_OPEN, asset, NULL, 0);
    job->public.asset_kind = asset->kind = kind;
    job->public.guessed = planned;
    job->planned = planned;
    asset->opening = true;
    start(core, job, core->speed.seek_us);
    return true;
}

void scheduler_start_prepare(core_t *core, content_t *content)
{
    assert(!core->preparing);
    job_t *job = new_job(JOB_PREPARE, content->asset, content, 0);
    job->planned = core->preparing = true;
    /* It reads the source, which may be another device, so it holds up no read of the cache. */
    start(core, job, 0);
}

uint32_t scheduler_first_absent(content_t *content)
{
    for (; content->first_absent < content->block_count; content->first_absent++)
        if (block_is_absent(content->blocks[content->first_absent]))
            return content->first_absent;
    return TABLE_NONE;
}

bool scheduler_start_read(core_t *core, const run_t *run)
{
    content_t *content = run->content;
    uint64_t slice = slice_bytes(core);
    uint64_t longest = run->longest_bytes ? min_u64(slice, run->longest_bytes) : slice;
    struct iovec parts[MAX_RUN_BLOCKS];
    unsigned count = 0;
    uint64_t bytes = 0;
    for (uint32_t i = run->first_block; i < content->block_count && count < MAX_RUN_BLOCKS; i++) {
        uint32_t size = content_block_bytes(content, i);
        double worth = run->worth ? run->worth(core, run->user, i) : WORTH_REQUIRED;
        block_t *block = content->blocks[i];
        if (worth == RUN_ENDS || (count && (block || bytes + size > longest)) ||
            (!block && !(block = residency_allocate(core, content, i, worth))))
            break;
        block->loading = true;
        uint64_t part = min_u64(size - block->filled, slice);
        parts[count++] =
            (struct iovec){core->table.heap + block->extent.offset + block->filled, part};
        bytes += part;
    }
    if (!count)
        return false;

    job_t *job = new_job(JOB_READ, content->asset, content, count);
    memcpy(job->parts, parts, count * sizeof parts[0]);
    job->first_block = run->first_block;
    job->planned = run->planned;
    job->public.bytes = bytes;
    job->public.offset =
        block_start(&content->facts, run->first_block) + content->blocks[run->first_block]->filled;
    residency_rank(core, content);
    start(core, job, speed_read_us(&core->speed, bytes));
    return true;
}

static void finish_open(core_t *core, job_t *job)
{
    asset_t *asset = job->asset;
    streamd_status status = job->public.status;
    asset->opening = false;
    asset->opened_us = core->now_us;
    core->stalled_opens -= job->stalled;
    if (status == STREAMD_OK && job->public.format.kind != STREAMD_KIND_SOUND &&
        job->public.format.bytes > INT32_MAX)
        status = STREAMD_ERROR_TOO_LARGE; /* for one block */
    if (status == STREAMD_OK && !asset->changed_while_opening) {
        content_create(asset, &job->public);
    } else if (job->public.status == STREAMD_OK) {
        core->host.close_source(core->host.user, job->public.source);
    }
    asset->failure = asset->changed_while_opening ? STREAMD_OK : status;
    asset->changed_while_opening = false;
    planner_note_opened(core, asset, job->planned);
    holds_note_opened(core, asset, asset->failure);
}

static void finish_block(core_t *core, block_t *block, uint32_t bytes_read)
{
    content_t *content = block->content;
    uint32_t size = content_block_bytes(content, block->index);
    block->filled += bytes_read;
    if (block->filled < size) {
        content->first_absent = (uint32_t)min_u64(content->first_absent, block->index);
        return;
    }
    block->slot = table_add_block(&core->table, block_owner(content->serial, block->index),
                                  block->extent.offset, size);
    block->extent.fixed = false;
    content->ready_count++;
}

/* An open may not have touched the device, so it stands for a seek only if the read after it did
 * not pay for one. */
static void time_read(speed_t *speed, const job_t *job)
{
    const core_job_t *read = &job->public;
    const content_t *content = job->content;
    bool continues = job->continues;
    if (continues && !read->offset) {
        double waited_us = (double)read->elapsed_us - speed->us_per_byte * (double)read->bytes;
        continues = waited_us <= 4 * (double)content->open_us;
        if (continues)
            speed_note_open(speed, content->open_us);
    }
    speed_note_read(speed, read->bytes, continues, read->elapsed_us);
}

static void finish_read(core_t *core, job_t *job)
{
    content_t *content = job->content;
    const core_job_t *read = &job->public;
    for (unsigned i = 0; i < read->part_count; i++) {
        block_t *block = content->blocks[job->first_block + i];
        block->loading = false;
        if (read->status == STREAMD_OK)
            finish_block(core, block, (uint32_t)job->parts[i].iov_len);
        else
            residency_discard(core, block);
    }
    if (read->status != STREAMD_OK)
        return;
    time_read(&core->speed, job);
    core->counters.loads++;
    core->counters.bytes_read += read->bytes;
    core->counters.long_bytes_read += format_is_long_sound(&content->format) ? read->bytes : 0;
    content->asset->was_resident = true;
    holds_note_loaded(core, content);
    residency_rank(core, content);
}

void core_finish_job(core_t *core, core_job_t *finished)
{
    job_t *job = CONTAINER_OF(finished, job_t, public);
    asset_t *asset = job->asset;
    content_t *content = job->content;
    TAILQ_REMOVE(&core->jobs, job, link);
    core->job_count--;
    core->queued_us -= job->stalled ? 0 : job->expected_us;

    /* By the model rather than by the clock, which would count a stall as a busy device. */
    if (!job->planned && finished->status == STREAMD_OK)
        speed_note_demand(&core->speed, core->now_us,
                          speed_read_us(&core->speed, finished->bytes) -
                              (job->continues ? core->speed.seek_us : 0));

    if (finished->kind == JOB_OPEN) {
        finish_open(core, job);
    } else {
        if (finished->kind == JOB_READ) {
            finish_read(core, job);
        } else {
            core->preparing = false;
            content->prepared = finished->prepared;
            if (finished->status != STREAMD_OK)
                queue_remove(&core->unsaved, &content->unsaved);
        }
        content->jobs--;
        if (finished->status == STREAMD_OK) {
            content_tidy(core, content);
        } else {
            if (finished->status != STREAMD_ERROR_CHANGED && content == asset->current)
                asset->failure = finished->status;
            holds_retire_content(core, content, finished->status);
        }
        planner_note_loaded(core, asset, job->planned);
    }
    free(job);
}

static void note_stalls(core_t *core)
{
    job_t *job;
    TAILQ_FOREACH (job, &core->jobs, link) {
        if (job->stalled)
            continue;
        if (core->now_us < job->stalls_at_us) {
            core_wake_by(core, job->stalls_at_us);
            continue;
        }
        job->stalled = true;
        core->queued_us -= job->expected_us;
        if (job->public.kind == JOB_OPEN) {
            core->stalled_opens++;
            core->last_open_stall_us = core->now_us;
        }
    }
}

static bool device_has_room(const core_t *core)
{
    return core->job_count < CORE_MAX_JOBS &&
           (!core->queued_us || (double)core->queued_us + core->speed.seek_us <= QUEUE_US);
}

/* What is playing goes into the cache whenever the device is idle, since the file may be
 * overwritten before the cursor has got to its end. */
static void save_playing(core_t *core)
{
    while (core->unsaved.count && !core->preparing && !core->queued_us && !core->demands.count &&
           device_has_room(core)) {
        content_t *content = CONTAINER_OF(queue_first(&core->unsaved), content_t, unsaved);
        if (content->prepared || !content->cursors)
            queue_remove(&core->unsaved, &content->unsaved);
        else if (content->jobs)
            return;
        else
            scheduler_start_prepare(core, content);
    }
}

void scheduler_tick(core_t *core)
{
    note_stalls(core);
    unsigned starts = 0;
    for (; starts < STARTS_PER_TICK; starts++) {
        demand_run_reviews(core);
        if (!device_has_room(core))
            break;
        /* Low-latency assets are pre-cached ahead of a miss that has half of `high` still to spare.
         */
        double spare_us = queue_first_key(&core->demands) - (double)core->now_us;
        if (spare_us > core->latencies.high_ms * 500.0 &&
            planner_start_next(core, core->demands.count > 0))
            continue;
        if (!core->demands.count)
            break;
        demand_serve_first(core);
    }
    save_playing(core);
    if (starts == STARTS_PER_TICK)
        core_wake_by(core, core->now_us);
    if (core->reviews.count)
        core_wake_by(core, (int64_t)queue_first_key(&core->reviews));
    note_stalls(core);
}
