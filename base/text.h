/* Values as users type and read them. */
#ifndef STREAMD_BASE_TEXT_H
#define STREAMD_BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>

typedef struct size_text {
    char text[24];
} size_text_t;

/* Bytes, or a number with K, M or G (powers of 1024), optionally followed by B or iB. */
bool text_parse_size(const char *text, uint64_t *bytes);

/* Such as "4.4 MiB". */
size_text_t text_of_size(uint64_t bytes);

bool text_is_utf8(const char *text);

/* A copy in which control characters and bytes that are not UTF-8 are spelled \xNN, so that it is
 * safe for a terminal and valid in JSON. The caller frees it. */
char *text_for_terminal(const char *text);

/* The same, into `copy`, which has TEXT_ESCAPED_BYTES for the text's length. Returns `copy`. */
char *text_escape(char *copy, const char *text);
#define TEXT_ESCAPED_BYTES(length) (4 * (length) + 1)

#endif
