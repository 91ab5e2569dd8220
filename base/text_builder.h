/* A text that grows at its end. Zeroed, it is empty. Once memory has run out, it stays as it is. */
#ifndef STREAMD_BASE_TEXT_BUILDER_H
#define STREAMD_BASE_TEXT_BUILDER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct text_builder {
    char *text; /* NULL until something is added; the owner gives it to memory_free */
    size_t length;
    size_t capacity;
    bool failed;
} text_builder_t;

void builder_add_bytes(text_builder_t *builder, const char *bytes, size_t count);
void builder_add(text_builder_t *builder, const char *text);
void builder_format(text_builder_t *builder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
