#include "tools/simulator/device.h"

#include "schema/heads.h"

#define HEADER_BYTES 64

static void read_file(modelled_device_t *device, const void *file, uint64_t offset, uint64_t bytes)
{
    bool continues = file == device->last_file && offset == device->last_end;
    device->free_us += device_model_cost_us(&device->model, bytes, continues);
    device->last_file = file;
    device->last_end = offset + bytes;
}

static void read_heads(modelled_device_t *device, core_job_t *job)
{
    uint64_t at =
        job->head.position + (job->kind == JOB_OPEN ? 0 : HEADS_FORMAT_BYTES + job->offset);
    uint64_t end = at + (job->kind == JOB_OPEN ? HEADS_FORMAT_BYTES : job->bytes);
    while (at < end) {
        if (at >= device->heads_start && at < device->heads_end) {
            at = device->heads_end;
            continue;
        }
        device->heads_start = heads_next_read(device->heads_end, at);
        device->heads_end = device->heads_start + HEADS_READ_BYTES;
        read_file(device, device, device->heads_start, HEADS_READ_BYTES);
        job->heads_bytes_read += HEADS_READ_BYTES;
    }
}

int64_t modelled_device_serve(modelled_device_t *device, core_job_t *job, int64_t now_us)
{
    if (device->free_us < now_us)
        device->free_us = now_us;
    if (job->from_heads) {
        read_heads(device, job);
    } else if (job->kind == JOB_OPEN) {
        device->last_file = NULL;
        read_file(device, job->source, 0, HEADER_BYTES);
        device->last_end = 0;
    } else {
        read_file(device, job->source, job->offset, job->bytes);
    }
    return device->free_us;
}
