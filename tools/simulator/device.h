/* A modelled device, which serves one read at a time. Start from its first field. */
#ifndef STREAMD_SIMULATOR_DEVICE_H
#define STREAMD_SIMULATOR_DEVICE_H

#include "daemon/core/types/host.h"

typedef struct modelled_device {
    device_model_t model;
    int64_t free_us;
    const void *last_file; /* where its last read ended */
    uint64_t last_end;
    uint64_t heads_start, heads_end; /* what the buffer of the heads file has */
} modelled_device_t;

/* Queues the reads that a job makes, and returns when they are done. */
int64_t modelled_device_serve(modelled_device_t *device, core_job_t *job, int64_t now_us);

#endif
