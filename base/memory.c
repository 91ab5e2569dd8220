#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FREES_BETWEEN_SORTS 256

static _Thread_local memory_source_t *thread_source;
static _Thread_local uint64_t thread_failures;

memory_source_t *memory_use(memory_source_t *source)
{
    memory_source_t *before = thread_source;
    thread_source = source;
    return before;
}

memory_source_t *memory_source(void)
{
    return thread_source;
}

uint64_t memory_failures(void)
{
    return thread_source ? atomic_load(&thread_source->failures) : 0;
}

memory_mark_t memory_mark(void)
{
    return (memory_mark_t){thread_failures};
}

bool memory_failed_since(memory_mark_t mark)
{
    return thread_failures != mark.failures;
}

void memory_note_failure(void)
{
    thread_failures++;
    if (thread_source)
        atomic_fetch_add(&thread_source->failures, 1);
    errno = ENOMEM;
}

static void *checked(void *memory)
{
    if (memory)
        return memory;
    if (!thread_source) {
        fputs("streamd: out of memory: lower --budget, or raise the limit (ulimit -v, -d)\n",
              stderr);
        abort();
    }
    memory_note_failure();
    return NULL;
}

/* NULL where memory is malloc's. */
static const streamd_allocator *hooks(void)
{
    return thread_source && thread_source->allocator.allocate ? &thread_source->allocator : NULL;
}

bool memory_has_hooks(void)
{
    return hooks();
}

static void *call_hook(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return NULL;
    int before = errno;
    void *memory = hooks()->allocate(hooks()->user, bytes ? bytes : 1, _Alignof(max_align_t));
    errno = before;
    return memory;
}

void *memory_zeroed(size_t count, size_t size)
{
    if (!hooks())
        return checked(calloc(count ? count : 1, size ? size : 1));
    void *memory = checked(call_hook(count, size));
    return memory ? memset(memory, 0, count * size) : NULL;
}

/* glibc leaves freed chunks unsorted, and the next malloc on any thread sorts up to 10,000 of them,
 * which takes 4 ms. So a thread that frees many sorts them as it goes, with a malloc that is too
 * large for the thread's cache. Its size varies, since an exact fit would end the sorting. */
static void free_and_sort(void *memory)
{
    static _Thread_local unsigned frees;
    free(memory);
    if (++frees % FREES_BETWEEN_SORTS)
        return;
    void *volatile unused = malloc(1040 + frees / FREES_BETWEEN_SORTS % 16 * 16);
    free(unused);
}

void memory_free(void *memory)
{
    int before = errno;
    if (!hooks())
        free_and_sort(memory);
    else if (memory)
        hooks()->free(hooks()->user, memory);
    errno = before;
}

bool memory_reserve(void *array, size_t *capacity, size_t needed, size_t size)
{
    if (needed <= *capacity)
        return true;
    size_t count = needed > 2 * *capacity ? needed + 7 : 2 * *capacity;
    void *old;
    memcpy(&old, array, sizeof old);
    bool hooked = hooks();
    void *grown = checked(hooked ? call_hook(count, size) : reallocarray(old, count, size));
    if (!grown)
        return false;
    if (hooked && old) {
        memcpy(grown, old, *capacity * size);
        memory_free(old);
    }
    memcpy(array, &grown, sizeof grown);
    *capacity = count;
    return true;
}

bool memory_reserve_zeroed(void *array, size_t *capacity, size_t needed, size_t size)
{
    size_t before = *capacity;
    if (!memory_reserve(array, capacity, needed, size))
        return false;
    char *grown;
    memcpy(&grown, array, sizeof grown);
    if (*capacity > before)
        memset(grown + before * size, 0, (*capacity - before) * size);
    return true;
}

char *text_copy(const char *text)
{
    size_t bytes = strlen(text) + 1;
    char *copy = NEW_ARRAY(char, bytes);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? checked(NULL) : NEW_ARRAY(char, (size_t)length + 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}
