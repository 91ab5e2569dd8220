#include "tests/support/scratch.h"

#include "base/memory.h"
#include "tests/support/check.h"

#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void **kept;
static size_t kept_count, kept_capacity;

void *scratch_keep(void *pointer)
{
    RESERVE(kept, kept_capacity, kept_count + 1);
    return kept[kept_count++] = pointer;
}

const char *scratch_path(const char *format, ...)
{
    const char *folder = scratch_folder();
    char name[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);

    char *path = scratch_keep(text_format("%s/%s", folder, name));
    for (char *slash = path + strlen(folder) + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    return path;
}

const char *scratch_write(const char *name, const void *bytes, size_t size)
{
    const char *path = scratch_path("%s", name);
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(bytes, 1, size, file) == size && !fclose(file));
    return path;
}

const char *scratch_write_text(const char *name, const char *text)
{
    return scratch_write(name, text, strlen(text));
}

char *file_read(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    CHECK(file);
    char *bytes = NULL;
    size_t length = 0, capacity = 0, got;
    do {
        RESERVE(bytes, capacity, length + 65537);
        length += got = fread(bytes + length, 1, 65536, file);
    } while (got);
    fclose(file);
    bytes[length] = '\0';
    if (size)
        *size = length;
    return bytes;
}

static const char *write_pattern(const char *name, const void *header, size_t header_size,
                                 uint64_t seed, size_t size)
{
    uint8_t *bytes = NEW_ARRAY(uint8_t, header_size + size);
    memcpy(bytes, header, header_size);
    for (size_t i = 0; i < size; i++)
        bytes[header_size + i] = pattern_byte(seed, i);
    const char *path = scratch_write(name, bytes, header_size + size);
    free(bytes);
    return path;
}

const char *scratch_write_blob(const char *name, uint64_t seed, size_t size)
{
    return write_pattern(name, "", 0, seed, size);
}

const char *scratch_write_wav(const char *name, uint64_t seed, size_t frames, unsigned channels,
                              unsigned sample_rate)
{
    uint32_t size = frames * channels * 2;
    struct {
        char riff[4];
        uint32_t riff_size;
        char wave_fmt[8];
        uint32_t fmt_size;
        uint16_t encoding, channels;
        uint32_t sample_rate, byte_rate;
        uint16_t frame_size, bits;
        char data[4];
        uint32_t data_size;
    } header = {"RIFF",
                size + 36,
                "WAVEfmt ",
                16,
                1,
                channels,
                sample_rate,
                sample_rate * channels * 2,
                channels * 2,
                16,
                "data",
                size};
    return write_pattern(name, &header, sizeof header, seed, size);
}

const char *test_data_path(const char *name)
{
    const char *root = getenv("STREAMD_TEST_DATA");
    return root && *root ? scratch_keep(text_format("%s/%s", root, name)) : NULL;
}
