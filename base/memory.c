#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *pointer)
{
    if (!pointer) {
        fputs("streamd: out of memory: lower --budget, or raise the limit (ulimit -v, -d)\n",
              stderr);
        abort();
    }
    return pointer;
}

void *memory_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *memory_reserve(void *array, size_t *capacity, size_t needed, size_t size)
{
    if (needed <= *capacity)
        return array;
    *capacity = needed > 2 * *capacity ? needed + 7 : 2 * *capacity;
    return checked(reallocarray(array, *capacity, size));
}

void *memory_reserve_zeroed(void *array, size_t *capacity, size_t needed, size_t size)
{
    size_t before = *capacity;
    char *grown = memory_reserve(array, capacity, needed, size);
    if (*capacity > before)
        memset(grown + before * size, 0, (*capacity - before) * size);
    return grown;
}

char *text_copy(const char *text)
{
    return checked(strdup(text));
}

char *text_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}
