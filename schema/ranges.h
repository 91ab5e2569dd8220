/* A byte range of a file is an asset of its own, named FILE@OFFSET+BYTES in decimal. Being only a
 * name, it passes unchanged through the region, the socket, statistics and traces. */
#ifndef STREAMD_SCHEMA_RANGES_H
#define STREAMD_SCHEMA_RANGES_H

#include "schema/names.h"

typedef struct byte_range {
    uint64_t offset;
    uint64_t bytes; /* zero for no range */
} byte_range_t;

typedef struct range_name {
    char file[NAME_MAX_BYTES + 1];
    byte_range_t range;
} range_name_t;

/* Reads a number up to `end`, and returns what follows that. NULL if there is none, or too much. */
static inline const char *range_read_number(const char *text, char end, uint64_t *number)
{
    const char *at = text;
    for (*number = 0; *at >= '0' && *at <= '9'; at++) {
        unsigned digit = (unsigned)(*at - '0');
        if (*number > (UINT64_MAX - digit) / 10)
            return NULL;
        *number = *number * 10 + digit;
    }
    return at > text && *at == end ? at + 1 : NULL;
}

/* False unless the name, or glob, ends in a range. */
static inline bool range_name_parse(const char *name, range_name_t *parsed)
{
    const char *mark = strrchr(name, '@');
    byte_range_t range;
    const char *rest = mark ? range_read_number(mark + 1, '+', &range.offset) : NULL;
    if (!rest || !range_read_number(rest, '\0', &range.bytes) || !range.bytes || mark == name ||
        mark - name > NAME_MAX_BYTES)
        return false;
    memcpy(parsed->file, name, (size_t)(mark - name));
    parsed->file[mark - name] = '\0';
    parsed->range = range;
    return true;
}

/* Writes backwards from `end`, since printf is not for a real-time thread. Returns the start. */
static inline char *range_write_number(char *end, char mark, uint64_t number)
{
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    *--end = mark;
    return end;
}

/* False if the name would be too long. */
static inline bool range_name_make(char name[NAME_MAX_BYTES + 1], const char *file,
                                   byte_range_t range)
{
    char suffix[2 * sizeof "@18446744073709551615"] = "";
    char *end = suffix + sizeof suffix - 1;
    char *start = range_write_number(range_write_number(end, '+', range.bytes), '@', range.offset);
    size_t file_bytes = strlen(file), suffix_bytes = (size_t)(end - start);
    if (file_bytes + suffix_bytes > NAME_MAX_BYTES)
        return false;
    memcpy(name, file, file_bytes + 1);
    memcpy(name + file_bytes, start, suffix_bytes + 1);
    return true;
}

/* How much of the range a file has. */
static inline uint64_t range_bytes_within(byte_range_t range, uint64_t file_bytes)
{
    uint64_t rest = range.offset < file_bytes ? file_bytes - range.offset : 0;
    return range.bytes < rest ? range.bytes : rest;
}

#endif
