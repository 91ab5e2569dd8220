#include "daemon/assets/device.h"

#include "base/clock.h"
#include "base/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

/* A read that begins this soon after a sleeper woke was waiting for that sleeper. */
#define BACK_TO_BACK_US 500

struct device {
    device_model_t model;
    pthread_mutex_t lock;
    int64_t free_at_us;
    int64_t woke_us; /* when the last read's thread really woke; zero while it sleeps */
    uint64_t source;
    uint64_t place;
};

device_t *device_create(const device_model_t *model)
{
    if (!model)
        return NULL;
    device_t *device = NEW(device_t);
    if (!device)
        return NULL;
    device->model = *model;
    pthread_mutex_init(&device->lock, NULL);
    return device;
}

void device_destroy(device_t *device)
{
    if (device)
        pthread_mutex_destroy(&device->lock);
    memory_free(device);
}

/* Returns when the read will finish, or zero for a free one. */
static int64_t book(device_t *device, const device_read_t *read)
{
    bool continues = device->source == read->source && device->place == read->from;
    if (continues || read->bytes) {
        device->source = read->source;
        device->place = read->to;
    }
    if (!read->bytes)
        return 0;

    /* Oversleeping is not the device's doing, so it must not delay the next read too. */
    int64_t start_us = read->began_us;
    if (device->woke_us && start_us - device->woke_us < BACK_TO_BACK_US)
        start_us -= device->woke_us - device->free_at_us;
    device->woke_us = 0;
    device->free_at_us = MAX(start_us, device->free_at_us) +
                         device_model_cost_us(&device->model, read->bytes, continues);
    return device->free_at_us;
}

void device_charge(device_t *device, device_read_t read)
{
    if (!device)
        return;
    pthread_mutex_lock(&device->lock);
    int64_t finish_us = book(device, &read);
    pthread_mutex_unlock(&device->lock);
    if (finish_us <= clock_now_us())
        return;

    clock_sleep_until_us(finish_us);
    pthread_mutex_lock(&device->lock);
    if (device->free_at_us == finish_us)
        device->woke_us = clock_now_us();
    pthread_mutex_unlock(&device->lock);
}
