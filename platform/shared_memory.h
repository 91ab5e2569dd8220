/* Memory that one process creates and others map. Its size is sealed when it is made, so no process
 * can make another fault by shrinking it. */
#ifndef STREAMD_PLATFORM_SHARED_MEMORY_H
#define STREAMD_PLATFORM_SHARED_MEMORY_H

#include "platform/handle.h"

typedef struct shared_memory {
    void *bytes; /* NULL if there is none */
    size_t size;
    os_handle_t handle;
    bool borrowed; /* `bytes` are the game's own, and are never unmapped, blanked or populated */
} shared_memory_t;

enum {
    SHARED_OTHERS_WRITE = 1, /* without this, only the creator can write */
    SHARED_PREFAULT = 2      /* takes every page now, so that no write waits for one */
};

/* The memory is zeroed and writable. errno is EFBIG above shared_memory_limit, ENOMEM above the
 * machine's memory or the limit on address space, and EINVAL if the system is too old. */
bool shared_memory_make(shared_memory_t *memory, const char *name, size_t size, unsigned flags);

/* The largest size that this process may make. On Linux, that is `ulimit -f`. */
size_t shared_memory_limit(void);

/* Maps all of another process's memory, to read. Takes over the handle, even on failure. */
bool shared_memory_map(shared_memory_t *memory, os_handle_t *handle);

/* Maps the first `size` bytes of memory from a process that is not trusted, to read and write.
 * errno is EINVAL if it is shorter, or could shrink. Takes over the handle, even on failure. */
bool shared_memory_map_writable(shared_memory_t *memory, os_handle_t *handle, size_t size);

/* Unmaps and closes whatever `memory` has, and zeroes it. Keeps errno. */
void shared_memory_close(shared_memory_t *memory);

/* Puts read-only zero pages in place of a range, in one step: a thread that is reading it never
 * faults. `offset` is a multiple of the page size. On Windows the bytes stay, and only stop
 * counting as this process's. */
void shared_memory_blank(const shared_memory_t *memory, size_t offset, size_t bytes);

/* Maps a range's pages now, so that readers meet no page fault. Only a hint. */
void shared_memory_populate(const shared_memory_t *memory, size_t offset, size_t bytes);

/* How many of its bytes any process has touched. */
size_t shared_memory_resident(const shared_memory_t *memory);

/* How many bytes of the mapping that starts there are resident. May be slow. */
uint64_t pages_resident(const void *start);

/* Private zeroed memory whose pages cost nothing until they are touched, or NULL. */
void *pages_reserve(size_t bytes);
void pages_release(void *pages, size_t bytes);

size_t page_bytes(void);

/* For whole pages of any private memory, such as malloc's. The first stops the system from merging
 * them into huge pages. The second gives them back, and they read as zeros from then on. */
void pages_keep_small(void *pages, size_t bytes);
void pages_discard(void *pages, size_t bytes);

#endif
