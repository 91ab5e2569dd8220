/* Users' text in JSON. */
#ifndef STREAMD_BASE_JSON_H
#define STREAMD_BASE_JSON_H

#include "base/memory.h"
#include "base/text.h"

#include <jansson.h>
#include <stdlib.h>

/* A JSON string for any text, even one that is not UTF-8; null for NULL. */
static inline json_t *json_of_text(const char *text)
{
    json_t *string = text ? json_string(text) : json_null();
    if (string)
        return string;
    char *escaped = text_for_terminal(text);
    string = json_string(escaped);
    memory_free(escaped);
    return string;
}

#endif
