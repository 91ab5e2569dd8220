/* A core with a host that a test drives: it finishes jobs when and in what order it likes, and
 * reads the heap as a client would. A file's name ends in its number, and its bytes are a pattern
 * of that number and its generation. */
#ifndef STREAMD_TESTS_RIG_H
#define STREAMD_TESTS_RIG_H

#include "client/blocks.h"
#include "daemon/core/inspect.h"

#define RIG_FILES 2048

typedef struct rig_file {
    uint64_t bytes;
    bool is_sound; /* mono, at 44.1 kHz */
    bool missing;
    bool compact_fails; /* to open */
    uint32_t generation;
    unsigned reads;
    uint64_t bytes_read;
} rig_file_t;

/* The token of a hold. */
typedef struct rig_hold {
    core_hold_t *hold;
    unsigned file;
    bool is_cursor;
    core_cursor_t cursor;
    streamd_status error;
    uint32_t serial; /* of the entry that it is bound to, or zero */
    uint32_t entry;
    entry_facts_t facts;
    uint64_t state;
    streamd_store store;
    streamd_kind kind;
    uint64_t pin;
    unsigned late;
    late_cause_t cause;
} rig_hold_t;

typedef struct rig {
    core_t *core;
    mapping_t mapping;
    int64_t now_us;
    rig_file_t files[RIG_FILES];
    core_job_t *jobs[CORE_MAX_JOBS];
    size_t job_count;
    rig_hold_t holds[64];
} rig_t;

rig_t *rig_create(uint64_t budget);
void rig_destroy(rig_t *rig);

core_asset_t *rig_asset(rig_t *rig, unsigned file);

/* Uses rig->holds[index], whose `cursor`, `store` and `kind` are kept. */
rig_hold_t *rig_open(rig_t *rig, size_t index, unsigned file, bool is_cursor,
                     streamd_latency level);
void rig_close(rig_t *rig, rig_hold_t *hold);

/* Passes time, ticks and checks the core. */
void rig_tick(rig_t *rig, int64_t elapsed_us);

/* The file of a running job. */
unsigned rig_job_file(const rig_t *rig, size_t index);

/* Finishes a running job, as a hard disk would have, and ticks. */
void rig_finish(rig_t *rig, size_t index);

/* Finishes jobs in order until there are none. */
void rig_settle(rig_t *rig);

/* Binds the hold as a client would. False if it cannot be yet. */
bool rig_bind(rig_t *rig, rig_hold_t *hold);

/* Reads through the table, and insists that the stored bytes are right. Returns how many it got. */
uint64_t rig_read(rig_t *rig, rig_hold_t *hold, uint64_t offset, uint64_t bytes);

core_status_t rig_status(const rig_t *rig);

#endif
