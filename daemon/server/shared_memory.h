/* Memory that the daemon writes and its clients can only read. */
#ifndef STREAMD_SERVER_SHARED_MEMORY_H
#define STREAMD_SERVER_SHARED_MEMORY_H

#include "base/message.h"

#include <stddef.h>

typedef struct shared_memory {
    void *bytes; /* NULL if there is none */
    size_t size;
    int fd;
} shared_memory_t;

/* With `prefault`, every page is taken now, so that no load ever waits for one. */
bool shared_memory_create(shared_memory_t *memory, const char *name, size_t size, bool prefault,
                          failure_t *failure);
void shared_memory_destroy(shared_memory_t *memory);

/* How much of a memfd has been touched. */
size_t shared_memory_touched(int fd);

#endif
