/* What a name may be, and how it becomes an ID. The client, the daemon and stored statistics all
 * rest on this, so it can never change. */
#ifndef STREAMD_SCHEMA_NAMES_H
#define STREAMD_SCHEMA_NAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define NAME_MAX_BYTES 1023

static inline char name_fold(char c)
{
    if (c >= 'A' && c <= 'Z')
        return (char)(c - 'A' + 'a');
    return (char)(c == '\\' ? '/' : c);
}

static inline uint64_t name_id(const char *name)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)name_fold(*name)) * 0x100000001b3U;
    return hash;
}

/* A second, unrelated hash, by which a client tells a clash of IDs without seeing the other name.
 */
static inline uint32_t name_check(const char *name)
{
    uint32_t hash = 0;
    for (; *name; name++) {
        hash = (hash + (unsigned char)name_fold(*name)) * 0x9e3779b1U;
        hash ^= hash >> 15;
    }
    return hash;
}

static inline bool names_equal(const char *a, const char *b)
{
    while (*a && name_fold(*a) == name_fold(*b)) {
        a++;
        b++;
    }
    return *a == *b;
}

static inline bool name_is_folded(const char *name)
{
    while (*name && name_fold(*name) == *name)
        name++;
    return !*name;
}

static inline bool name_is_valid_context(const char *name)
{
    return *name && strnlen(name, NAME_MAX_BYTES + 1) <= NAME_MAX_BYTES;
}

/* True for a path that stays under its root: no leading slash, drive letter or ".." part. */
static inline bool name_is_valid_asset(const char *name)
{
    if (!name_is_valid_context(name) || name_fold(name[0]) == '/')
        return false;
    if (name[1] == ':' && name_fold(name[2]) == '/')
        return false;
    for (const char *part = name; *part;) {
        size_t length = strcspn(part, "/\\");
        if (length == 2 && part[0] == '.' && part[1] == '.')
            return false;
        part += length + (part[length] != '\0');
    }
    return true;
}

#endif
