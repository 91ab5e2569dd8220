/* Files for one test process, in a temporary folder that is removed when the process exits.
 * Returned strings live until then too. */
#ifndef STREAMD_TESTS_SCRATCH_H
#define STREAMD_TESTS_SCRATCH_H

#include <stddef.h>
#include <stdint.h>

/* Takes over a malloc'd pointer and frees it at exit. */
void *scratch_keep(void *pointer);

const char *scratch_folder(void);

/* The full path for a relative one, whose folders are created. */
const char *scratch_path(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Both return the full path. */
const char *scratch_write(const char *name, const void *bytes, size_t size);
const char *scratch_write_text(const char *name, const char *text);

/* A whole file with a NUL after it; `size` may be NULL. The caller frees it. */
char *file_read(const char *path, size_t *size);

/* Byte `offset` of the endless pattern numbered `seed`. */
static inline uint8_t pattern_byte(uint64_t seed, uint64_t offset)
{
    uint64_t mixed = ((offset >> 2) + 1 + (seed << 40)) * 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 32) * 0xbf58476d1ce4e5b9U;
    return (uint8_t)(mixed >> (32 + 8 * (offset & 3)));
}

/* A file, or a 16-bit WAV, whose payload is that pattern. */
const char *scratch_write_blob(const char *name, uint64_t seed, size_t size);
const char *scratch_write_wav(const char *name, uint64_t seed, size_t frames, unsigned channels,
                              unsigned sample_rate);

/* The path of a file under $STREAMD_TEST_DATA, or NULL if the test should be skipped. */
const char *test_data_path(const char *name);

/* Reads every file of the cache into the page cache. The daemon leaves no pages there itself, but
 * keeps those that it finds. */
void scratch_warm_cache(void);

#endif
