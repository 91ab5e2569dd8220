#include "base/channel.h"

#include "base/memory.h"

#include <ck_ring.h>
#include <stdlib.h>

/* ThreadSanitizer cannot see the ordering in concurrencykit's assembly. This file is built without
 * it, and tells it about each hand-over instead. */
#ifdef STREAMD_UNDER_TSAN
#include <sanitizer/tsan_interface.h>
#define HAND_OVER(item) __tsan_release(item)
#define TAKE_OVER(item) __tsan_acquire(item)
#else
#define HAND_OVER(item) ((void)0)
#define TAKE_OVER(item) ((void)0)
#endif

struct channel {
    ck_ring_t ring;
    ck_ring_buffer_t slots[];
};

channel_t *channel_create(unsigned slots)
{
    channel_t *channel = memory_zeroed(1, sizeof *channel + slots * sizeof channel->slots[0]);
    if (channel)
        ck_ring_init(&channel->ring, slots);
    return channel;
}

void channel_destroy(channel_t *channel)
{
    memory_free(channel);
}

bool channel_send(channel_t *channel, void *item)
{
    HAND_OVER(item);
    return ck_ring_enqueue_spmc(&channel->ring, channel->slots, item);
}

void *channel_receive(channel_t *channel)
{
    void *item = NULL;
    if (!ck_ring_dequeue_spmc(&channel->ring, channel->slots, &item))
        return NULL;
    TAKE_OVER(item);
    return item;
}
