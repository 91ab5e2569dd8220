/* Numbers in the headers of files. */
#ifndef STREAMD_ASSETS_LITTLE_ENDIAN_H
#define STREAMD_ASSETS_LITTLE_ENDIAN_H

#include <stddef.h>
#include <stdint.h>

static inline uint64_t little_endian(const uint8_t *bytes, size_t count)
{
    uint64_t value = 0;
    while (count--)
        value = value << 8 | bytes[count];
    return value;
}

#endif
