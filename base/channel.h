/* A bounded queue of pointers from one thread to one or more others in the same process. Neither
 * end ever waits; waking the other end is the caller's job. */
#ifndef STREAMD_BASE_CHANNEL_H
#define STREAMD_BASE_CHANNEL_H

#include <stdbool.h>

typedef struct channel channel_t;

/* Holds `slots` - 1 items; `slots` is a power of two. NULL if memory runs out. */
channel_t *channel_create(unsigned slots);
void channel_destroy(channel_t *channel);

/* From the one producer. False if the channel is full. */
bool channel_send(channel_t *channel, void *item);

/* From any number of consumers. NULL if the channel is empty. */
void *channel_receive(channel_t *channel);

#endif
