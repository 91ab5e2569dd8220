/* A modelled storage device: reads take their turn, first come first served, at the model's cost.
 */
#ifndef STREAMD_ASSETS_DEVICE_H
#define STREAMD_ASSETS_DEVICE_H

#include "daemon/core/types/vocabulary.h"

typedef struct device device_t;

/* As `from`: an open, which continues nothing. */
#define DEVICE_HEADER UINT64_MAX

/* Places are offsets in the payload, so that decoding and plain reads can continue each other. */
typedef struct device_read {
    uint64_t source; /* any number but zero that tells sources apart */
    uint64_t from;
    uint64_t to;
    uint64_t bytes; /* really fetched from the device; with none, the read is free */
    int64_t began_us;
} device_read_t;

/* A NULL model gives a NULL device, on which every read is free. */
device_t *device_create(const device_model_t *model);
void device_destroy(device_t *device);

/* Sleeps until the read, which has already been made, would have finished. Any thread. */
void device_charge(device_t *device, device_read_t read);

#endif
