/* Allocation for the daemon and the tools. Each thread has a source of memory, or none.
 *
 * - With none, as in the tools and the standalone daemon, memory is malloc's, and running out ends
 *   the process with a message. No call here fails, and free() is the same as memory_free.
 * - Every thread of an embedded daemon has that daemon's source. Running out is counted, and the
 *   call returns NULL or false with errno ENOMEM and nothing changed.
 *
 * So code that can run in an embedded daemon checks every call, and allocates before it changes
 * state. Like SQLite, it need not pass the cause up: it stops short, and whoever began the work
 * asks memory_failed_since before keeping the result. */
#ifndef STREAMD_BASE_MEMORY_H
#define STREAMD_BASE_MEMORY_H

#include <streamd/streamd.h>

#define OUT_OF_MEMORY "out of memory: let the allocator give streamd more"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_zeroed((count), sizeof(type)))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Makes room for `needed` elements in a growing array, updating `array` and `capacity`. */
#define RESERVE(array, capacity, needed)                                                           \
    memory_reserve(&(array), &(capacity), (needed), sizeof *(array))

/* The same, and the new room is zeroed. */
#define RESERVE_ZEROED(array, capacity, needed)                                                    \
    memory_reserve_zeroed(&(array), &(capacity), (needed), sizeof *(array))

typedef struct memory_source {
    streamd_allocator allocator; /* zeroed for malloc */
    _Atomic uint64_t failures;
} memory_source_t;

/* Sets the calling thread's source, which may be NULL, and returns the one before. */
memory_source_t *memory_use(memory_source_t *source);
memory_source_t *memory_source(void);

/* Whether the calling thread's memory comes from a game's allocator. */
bool memory_has_hooks(void);

/* How many allocations have failed on all the threads that share this one's source. */
uint64_t memory_failures(void);

typedef struct memory_mark {
    uint64_t failures;
} memory_mark_t;

/* Whether an allocation has failed on the calling thread since it took the mark. */
memory_mark_t memory_mark(void);
bool memory_failed_since(memory_mark_t mark);

/* Counts a failure of a library's own allocation as one of ours. It never ends the process. */
void memory_note_failure(void);

void *memory_zeroed(size_t count, size_t size);
void memory_free(void *memory);
/* `array` is the address of the array's pointer. */
bool memory_reserve(void *array, size_t *capacity, size_t needed, size_t size);
bool memory_reserve_zeroed(void *array, size_t *capacity, size_t needed, size_t size);
char *text_copy(const char *text);
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
