#include "base/text_builder.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Returns where `count` more bytes go, or NULL. */
static char *extend(text_builder_t *builder, size_t count)
{
    if (builder->failed ||
        !RESERVE(builder->text, builder->capacity, builder->length + count + 1)) {
        builder->failed = true;
        return NULL;
    }
    builder->length += count;
    builder->text[builder->length] = '\0';
    return builder->text + builder->length - count;
}

void builder_add_bytes(text_builder_t *builder, const char *bytes, size_t count)
{
    char *end = extend(builder, count);
    if (end)
        memcpy(end, bytes, count);
}

void builder_add(text_builder_t *builder, const char *text)
{
    builder_add_bytes(builder, text, strlen(text));
}

void builder_format(text_builder_t *builder, const char *format, ...)
{
    char usual[128];
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    size_t count = (size_t)vsnprintf(usual, sizeof usual, format, arguments);
    char *end = extend(builder, count);
    if (end && count < sizeof usual)
        memcpy(end, usual, count);
    else if (end)
        vsnprintf(end, count + 1, format, again);
    va_end(again);
    va_end(arguments);
}
