/* Starts and finishes the device's jobs. Only a moment's work is handed out at a time, so a slow
 * device never has a queue for an urgent miss to wait in. A job that takes far too long stops
 * counting, and the others go on around it. */
#ifndef STREAMD_CORE_JOBS_H
#define STREAMD_CORE_JOBS_H

#include "daemon/core/scheduler/state.h"

#define RUN_ENDS (-1.0)

/* Consecutive absent blocks to fill with one read. */
typedef struct run {
    content_t *content;
    uint32_t first_block;
    /* What may be evicted for a block, or RUN_ENDS. With none, every block is required. */
    double (*worth)(const scheduler_t *scheduler, const void *user, uint32_t block);
    const void *user;
    uint64_t longest_bytes; /* a wish; zero for none */
    bool planned;
    const head_record_t *head; /* if the blocks are to come from the heads file */
} run_t;

bool jobs_have_room(const scheduler_t *scheduler);
void jobs_note_stalls(scheduler_t *scheduler);

/* Each is false if the job cannot start now. */
bool jobs_start_read(scheduler_t *scheduler, const run_t *run);
bool jobs_start_open(scheduler_t *scheduler, asset_t *asset, open_request_t request, bool planned,
                     const head_record_t *head);

/* One at a time: see `preparing`. */
bool jobs_start_prepare(scheduler_t *scheduler, content_t *content);

/* What is playing goes into the cache whenever the device is idle, since the file may be
 * overwritten before the cursor has got to its end. */
void jobs_prepare_playing(scheduler_t *scheduler);

/* Whether reading this block next would save a slow seek, without making the read so far too long
 * for a miss to overtake. */
bool jobs_can_continue(const scheduler_t *scheduler, const content_t *content, uint32_t block);

/* Records a job's result in its asset or content. The caller tells the holds, and frees it. An
 * open's status becomes the one that its holds should get. */
void jobs_finish(scheduler_t *scheduler, running_job_t *job);

#endif
