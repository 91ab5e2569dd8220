#include "base/nearest.h"

#include "schema/names.h"

#include <sys/param.h>

#define COMPARED_BYTES 255

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][COMPARED_BYTES + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            size_t replaced = above[j - 1] + (name_fold(a[i - 1]) != name_fold(b[j - 1]));
            row[j] = MIN(replaced, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && name_fold(a[i - 1]) == name_fold(b[j - 2]) &&
                name_fold(a[i - 2]) == name_fold(b[j - 1]))
                row[j] = MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void nearest_offer(nearest_t *nearest, const char *candidate)
{
    size_t typed_length = strnlen(nearest->typed, COMPARED_BYTES);
    size_t length = strnlen(candidate, COMPARED_BYTES);
    size_t distance = edit_distance(nearest->typed, typed_length, candidate, length);
    bool close = 2 * distance <= MAX(typed_length, length) ||
                 (typed_length >= 3 && distance + typed_length == length);
    if (close && (!nearest->best || distance < nearest->distance)) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
