#include "daemon/core/scheduler/jobs.h"

#include "daemon/core/storage/eviction.h"
#include "schema/heads.h"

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

/* One read is long enough to be worth its seek, and short enough for a miss to overtake. */
static uint64_t slice_bytes(const scheduler_t *scheduler)
{
    double us = fmax(scheduler->speed.seek_us / 2, QUEUE_US / 4.0);
    return min_u64(max_u64((uint64_t)(us / scheduler->speed.us_per_byte), SHORTEST_SLICE_BYTES),
                   LONGEST_SLICE_BYTES);
}

static running_job_t *new_job(job_kind_t kind, asset_t *asset, content_t *content, unsigned parts)
{
    running_job_t *job = memory_zeroed(1, sizeof *job + parts * sizeof job->parts[0]);
    if (!job)
        return NULL;
    job->public = (core_job_t){.kind = kind,
                               .name = asset->stored.name,
                               .source = content ? content->source : NULL,
                               .parts = job->parts,
                               .part_count = parts};
    job->asset = asset;
    job->content = content;
    return job;
}

static void count_queued(scheduler_t *scheduler, int64_t us)
{
    scheduler->queued_us += us;
    scheduler->storage->device_busy = scheduler->queued_us > 0;
}

static void start(scheduler_t *scheduler, running_job_t *job, double expected_us)
{
    job->expected_us = (int64_t)ceil(expected_us);
    count_queued(scheduler, job->expected_us);
    job->stalls_at_us =
        scheduler->env->now_us + scheduler->queued_us + job->expected_us + STALL_GRACE_US;
    TAILQ_INSERT_TAIL(&scheduler->jobs, job, link);
    scheduler->job_count++;
    if (job->content)
        job->content->jobs++;
    job->continues =
        scheduler->last_read_asset == job->asset && scheduler->last_read_end == job->public.offset;
    scheduler->last_read_asset =
        job->public.kind == JOB_PREPARE || job->public.from_heads ? NULL : job->asset;
    scheduler->unbroken_bytes =
        job->public.bytes + (job->continues ? scheduler->unbroken_bytes : 0);
    scheduler->last_read_end = job->public.offset + job->public.bytes;
    scheduler->env->host.start_job(scheduler->env->host.user, &job->public);
}

bool jobs_can_continue(const scheduler_t *scheduler, const content_t *content, uint32_t block)
{
    return speed_seeks_slowly(&scheduler->speed) &&
           scheduler->last_read_asset == asset_of(content) &&
           scheduler->last_read_end == block_stored_start(&content->layout, block) &&
           scheduler->unbroken_bytes < slice_bytes(scheduler) / 2;
}

/* Jobs on the heads file share one buffer, so each is given all the device time there is. */
static void start_load(scheduler_t *scheduler, running_job_t *job, const head_record_t *head)
{
    double expected_us = speed_read_us(&scheduler->speed, job->public.bytes);
    if (head) {
        job->public.from_heads = true;
        job->public.head = *head;
        expected_us = fmax(speed_read_us(&scheduler->speed, HEADS_READ_BYTES), QUEUE_US);
    }
    start(scheduler, job, expected_us);
}

bool jobs_start_open(scheduler_t *scheduler, asset_t *asset, open_request_t request, bool planned,
                     const head_record_t *head)
{
    if (scheduler->stalled_opens >= MAX_STALLED_OPENS ||
        (asset->failure == STREAMD_ERROR_CHANGED &&
         scheduler->env->now_us < asset->opened_us + REOPEN_US))
        return false;
    running_job_t *job = new_job(JOB_OPEN, asset, NULL, 0);
    if (!job)
        return false;
    job->public.asset_kind = asset->kind = request.kind;
    job->public.variant = request.variant;
    job->public.paged = request.paged;
    job->public.guessed = planned;
    job->planned = planned;
    asset->opening = true;
    start_load(scheduler, job, head);
    return true;
}

bool jobs_start_prepare(scheduler_t *scheduler, content_t *content)
{
    assert(!scheduler->preparing);
    running_job_t *job = new_job(JOB_PREPARE, asset_of(content), content, 0);
    if (!job)
        return false;
    job->planned = scheduler->preparing = true;
    /* It reads the source, which may be another device, so it holds up no read of the cache. */
    start(scheduler, job, 0);
    return true;
}

/* Heads and other urgent blocks stay long, so they are kept apart from those that come and go. */
static heap_end_t end_for(const content_t *content, uint32_t block)
{
    bool low = asset_of(content)->latency.level == STREAMD_LATENCY_LOW;
    return low && (!block || !content_is_long_sound(content)) ? HEAP_LOW : HEAP_HIGH;
}

bool jobs_start_read(scheduler_t *scheduler, const run_t *run)
{
    content_t *content = run->content;
    uint64_t slice = slice_bytes(scheduler);
    uint64_t longest = run->longest_bytes ? min_u64(slice, run->longest_bytes) : slice;
    struct iovec parts[MAX_RUN_BLOCKS];
    unsigned count = 0;
    uint64_t bytes = 0;
    for (uint32_t i = run->first_block; i < content->block_count && count < MAX_RUN_BLOCKS; i++) {
        uint32_t size = block_stored_bytes(&content->layout, i);
        double worth = run->worth ? run->worth(scheduler, run->user, i) : WORTH_REQUIRED;
        block_t *block = content->blocks[i];
        if (worth == RUN_ENDS ||
            (run->head && block_stored_start(&content->layout, i + 1) > run->head->bytes) ||
            (count && (block || bytes + size > longest)) ||
            (!block && !(block = eviction_make_block(scheduler->storage, content, i, worth,
                                                     end_for(content, i)))))
            break;
        block->loading = true;
        uint64_t part = min_u64(size - block->filled, slice);
        uint8_t *heap = scheduler->storage->table.heap;
        parts[count++] =
            (struct iovec){heap ? heap + block->extent.offset + block->filled : NULL, part};
        bytes += part;
    }
    if (!count)
        return false;

    running_job_t *job = new_job(JOB_READ, asset_of(content), content, count);
    if (!job) {
        while (count)
            eviction_discard(scheduler->storage, content->blocks[run->first_block + --count]);
        return false;
    }
    memcpy(job->parts, parts, count * sizeof parts[0]);
    job->first_block = run->first_block;
    job->planned = run->planned;
    job->public.bytes = bytes;
    job->public.offset = block_stored_start(&content->layout, run->first_block) +
                         content->blocks[run->first_block]->filled;
    content_rank(scheduler->storage, content);
    start_load(scheduler, job, run->head);
    return true;
}

static void finish_open(scheduler_t *scheduler, running_job_t *job)
{
    asset_t *asset = job->asset;
    streamd_status status = job->public.status;
    asset->opening = false;
    asset->opened_us = scheduler->env->now_us;
    scheduler->stalled_opens -= job->stalled;
    if (status == STREAMD_OK && !format_byte_rate(&job->public.format) && !job->public.paged &&
        job->public.format.bytes > INT32_MAX)
        status = STREAMD_ERROR_TOO_LARGE; /* for one block */
    if (status == STREAMD_OK && job->public.format.sample_rate &&
        job->public.format.variant != job->public.variant)
        status = STREAMD_ERROR_UNSUPPORTED;
    bool wanted = status == STREAMD_OK && !asset->changed_while_opening;
    if (wanted && !content_create(&asset->stored, &job->public))
        status = STREAMD_ERROR_NO_MEMORY;
    if (job->public.status == STREAMD_OK && (!wanted || status != STREAMD_OK))
        scheduler->env->host.close_source(scheduler->env->host.user, job->public.source);
    job->public.status = status = asset->changed_while_opening ? STREAMD_OK : status;
    /* Another variant's failure must not stop the planner from loading the one that it keeps. */
    bool harmless = status != STREAMD_ERROR_CHANGED && content_kept(&asset->stored);
    asset->failure = harmless ? STREAMD_OK : status;
    asset->changed_while_opening = false;
}

/* An open may not have touched the device, so it stands for a seek only if the read after it did
 * not pay for one. */
static void time_read(speed_t *speed, const running_job_t *job)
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

static void finish_read(scheduler_t *scheduler, running_job_t *job)
{
    content_t *content = job->content;
    const core_job_t *read = &job->public;
    for (unsigned i = 0; i < read->part_count; i++) {
        block_t *block = content->blocks[job->first_block + i];
        block->loading = false;
        if (read->status == STREAMD_OK)
            content_fill_block(scheduler->storage, block, (uint32_t)job->parts[i].iov_len);
        else
            eviction_discard(scheduler->storage, block);
    }
    if (read->status != STREAMD_OK)
        return;
    job->asset->was_resident = true;
    if (read->from_heads)
        return;
    time_read(&scheduler->speed, job);
    scheduler->env->counters.loads++;
    scheduler->env->counters.bytes_read += read->bytes;
    scheduler->env->counters.long_bytes_read += content_is_long_sound(content) ? read->bytes : 0;
}

void jobs_finish(scheduler_t *scheduler, running_job_t *job)
{
    const core_job_t *finished = &job->public;
    content_t *content = job->content;
    TAILQ_REMOVE(&scheduler->jobs, job, link);
    scheduler->job_count--;
    count_queued(scheduler, job->stalled ? 0 : -job->expected_us);

    /* By the model rather than by the clock, which would count a stall as a busy device. */
    if (!job->planned && finished->status == STREAMD_OK)
        speed_note_demand(&scheduler->speed, scheduler->env->now_us,
                          speed_read_us(&scheduler->speed, finished->bytes) -
                              (job->continues ? scheduler->speed.seek_us : 0));

    scheduler->env->counters.bytes_read += finished->heads_bytes_read;
    scheduler->env->counters.loads += finished->heads_bytes_read / HEADS_READ_BYTES;
    if (finished->kind == JOB_OPEN) {
        finish_open(scheduler, job);
        return;
    }
    content->jobs--;
    if (finished->kind == JOB_READ) {
        finish_read(scheduler, job);
    } else {
        scheduler->preparing = false;
        content->prepared = finished->prepared;
        if (finished->status != STREAMD_OK)
            queue_remove(&scheduler->unprepared, &content->unprepared);
    }
    if (finished->status < 0 && finished->status != STREAMD_ERROR_CHANGED &&
        content_is_current(content))
        job->asset->failure = finished->status;
}

void jobs_note_stalls(scheduler_t *scheduler)
{
    running_job_t *job;
    TAILQ_FOREACH (job, &scheduler->jobs, link) {
        if (job->stalled)
            continue;
        if (scheduler->env->now_us < job->stalls_at_us) {
            wake_by(scheduler->env, job->stalls_at_us);
            continue;
        }
        job->stalled = true;
        count_queued(scheduler, -job->expected_us);
        if (job->public.kind == JOB_OPEN) {
            scheduler->stalled_opens++;
            scheduler->last_open_stall_us = scheduler->env->now_us;
        }
    }
}

bool jobs_have_room(const scheduler_t *scheduler)
{
    return scheduler->job_count < CORE_MAX_JOBS &&
           (!scheduler->queued_us ||
            (double)scheduler->queued_us + scheduler->speed.seek_us <= QUEUE_US);
}

void jobs_prepare_playing(scheduler_t *scheduler)
{
    while (scheduler->unprepared.count && !scheduler->preparing && !scheduler->queued_us &&
           !scheduler->demands.count && jobs_have_room(scheduler)) {
        content_t *content =
            CONTAINER_OF(queue_first(&scheduler->unprepared), content_t, unprepared);
        if (content->prepared)
            queue_remove(&scheduler->unprepared, &content->unprepared);
        else if (content->jobs || !jobs_start_prepare(scheduler, content))
            return;
    }
}
