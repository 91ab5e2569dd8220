/* Bare samples of 16 bits or floats: RAW, R16 and R32, and SRTM's .hgt, which may be in the zip
 * that it comes in. */
#include "base/memory.h"
#include "tools/bake/terrain/heightmap.h"
#include "tools/bake/terrain/survey.h"

#include <endian.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

#define SRTM_VOID (-32768)

static int decode_sample(const uint8_t *bytes, byte_order_t order, bool is_signed)
{
    int value = order == BYTE_ORDER_BIG ? bytes[0] << 8 | bytes[1] : bytes[1] << 8 | bytes[0];
    return is_signed && value > INT16_MAX ? value - 65536 : value;
}

static float decode_float(const uint8_t *bytes, byte_order_t order)
{
    uint32_t word;
    float value;
    memcpy(&word, bytes, sizeof word);
    word = order == BYTE_ORDER_BIG ? be32toh(word) : le32toh(word);
    memcpy(&value, &word, sizeof value);
    return value;
}

static size_t sample_bytes(const raw_layout_t *layout)
{
    return layout->is_float ? 4 : 2;
}

static bool read_rows(heightmap_t *map, FILE *file, raw_layout_t layout, failure_t *failure)
{
    if (!heightmap_set_size(map, layout.width, layout.height, failure))
        return false;
    uint8_t *bytes = memory_zeroed(layout.width, sample_bytes(&layout));
    float *row = NEW_ARRAY(float, layout.width);
    bool good = true;
    for (uint32_t z = 0; good && z < layout.height; z++) {
        good = fread(bytes, sample_bytes(&layout), layout.width, file) == layout.width ||
               FAIL(failure, "row %u cannot be read: the file is cut short or damaged", z);
        for (uint32_t x = 0; x < layout.width; x++)
            row[x] = layout.is_float
                         ? decode_float(bytes + 4 * x, layout.order)
                         : (float)decode_sample(bytes + 2 * x, layout.order, layout.is_signed);
        good = good && heightmap_put_row(map, z, row, failure);
    }
    free(row);
    free(bytes);
    return good;
}

static bool is_square(uint64_t count)
{
    uint64_t side = (uint64_t)lround(sqrt((double)count));
    return side * side == count;
}

static bool settle_size(raw_layout_t *layout, uint64_t bytes, failure_t *failure)
{
    bool given = layout->width;
    if (!given)
        layout->width = layout->height =
            (uint32_t)lround(sqrt((double)bytes / (double)sample_bytes(layout)));
    uint64_t expected = sample_bytes(layout) * (uint64_t)layout->width * layout->height;
    return bytes == expected ||
           FAIL(failure,
                "it has %" PRIu64 " bytes, but %s%u x %u samples of %zu bits take %" PRIu64
                "; it is cut short, or needs %s--size WIDTHxHEIGHT%s",
                bytes, given ? "" : "the nearest square's ", layout->width, layout->height,
                8 * sample_bytes(layout), expected, given ? "another " : "",
                is_square(bytes) && !layout->is_float
                    ? ", or has samples of 8 or 32 bits, and must be exported with 16 or as floats"
                    : "");
}

/* Other bytes, read as floats, are mostly far larger or smaller than any height. */
static bool is_height_or_void(float value)
{
    return value == 0 || !isfinite(value) || value < SURVEY_ABYSS ||
           (fabsf(value) > 1e-9F && fabsf(value) < 1e7F);
}

/* The order in which all but a thousandth of the file are likely floats, if there is one. */
static byte_order_t order_of_floats(FILE *file)
{
    uint64_t count = 0, odd_little = 0, odd_big = 0;
    uint8_t bytes[8192];
    for (size_t got; (got = fread(bytes, 4, sizeof bytes / 4, file)) > 0; count += got)
        for (const uint8_t *at = bytes; at < bytes + 4 * got; at += 4) {
            odd_little += !is_height_or_void(decode_float(at, BYTE_ORDER_LITTLE));
            odd_big += !is_height_or_void(decode_float(at, BYTE_ORDER_BIG));
        }
    rewind(file);
    if (odd_little > count / 1000 && odd_big > count / 1000)
        return BYTE_ORDER_UNKNOWN;
    return odd_big < odd_little ? BYTE_ORDER_BIG : BYTE_ORDER_LITTLE;
}

/* Ground read in the wrong order is noise. Little-endian is usual, so big-endian must be far
 * smoother, and must not be 8-bit heights that were shifted up. */
static byte_order_t guess_order(FILE *file, bool is_signed)
{
    uint64_t little = 0, big = 0;
    bool first_bytes_differ = false;
    uint8_t bytes[8192];
    for (size_t got; (got = fread(bytes, 1, sizeof bytes, file)) > 0;)
        for (const uint8_t *at = bytes; at + 4 <= bytes + got; at += 2) {
            little += (uint64_t)abs(decode_sample(at, BYTE_ORDER_LITTLE, is_signed) -
                                    decode_sample(at + 2, BYTE_ORDER_LITTLE, is_signed));
            big += (uint64_t)abs(decode_sample(at, BYTE_ORDER_BIG, is_signed) -
                                 decode_sample(at + 2, BYTE_ORDER_BIG, is_signed));
            first_bytes_differ |= at[0] != at[2];
        }
    rewind(file);
    if (4 * big >= little)
        return BYTE_ORDER_LITTLE;
    log_line(NULL, first_bytes_differ
                       ? "reading the samples as big-endian, since only then do they look like "
                         "ground; --byte-order overrides that"
                       : "reading the samples as little-endian, which leaves steps of 256; give "
                         "--byte-order big if that is wrong");
    return first_bytes_differ ? BYTE_ORDER_BIG : BYTE_ORDER_LITTLE;
}

bool read_raw(heightmap_t *map, FILE *file, uint64_t bytes, failure_t *failure)
{
    raw_layout_t layout = map->raw;
    bool fits_floats = layout.width ? bytes == 4 * (uint64_t)layout.width * layout.height
                                    : bytes % 4 == 0 && is_square(bytes / 4);
    byte_order_t float_order = fits_floats ? order_of_floats(file) : BYTE_ORDER_UNKNOWN;
    if (float_order && !layout.is_float && !layout.is_signed && !has_extension(map->path, "r16")) {
        if (!map->follows_another)
            log_line(NULL,
                     "reading the samples as 32-bit floats, which fit the file's size and bytes");
        layout.is_float = true;
    }
    if (!settle_size(&layout, bytes, failure))
        return false;
    if (!layout.order)
        layout.order = layout.is_float ? float_order : guess_order(file, layout.is_signed);
    if (!layout.order)
        return FAIL(failure,
                    "its bytes are not floats of likely heights in either order; export it "
                    "again, or give --byte-order to read it as it is");
    map->order = layout.order;
    return read_rows(map, file, layout, failure);
}

static bool read_srtm(heightmap_t *map, const char *name, FILE *file, uint64_t bytes,
                      failure_t *failure)
{
    raw_layout_t layout = {map->raw.width, map->raw.height, BYTE_ORDER_BIG, .is_signed = true};
    if (!settle_size(&layout, bytes, failure) || !read_rows(map, file, layout, failure))
        return false;
    map->nodata = SRTM_VOID;
    map->location = location_of_srtm(name, layout.width, layout.height);
    if (!map->location.is_placed)
        log_line(NULL,
                 "the name holds no corner such as N42E001, so the file's own cells are taken "
                 "as at the equator; --cell-size overrides that");
    return true;
}

bool read_hgt(heightmap_t *map, FILE *file, uint64_t bytes, failure_t *failure)
{
    return read_srtm(map, map->path, file, bytes, failure);
}

static ssize_t read_entry(void *entry, char *buffer, size_t size)
{
    return zip_fread(entry, buffer, size);
}

static bool find_hgt(zip_t *archive, zip_stat_t *found, failure_t *failure)
{
    unsigned count = 0;
    zip_stat_t entry;
    for (zip_uint64_t i = 0; zip_stat_index(archive, i, 0, &entry) == 0; i++)
        if (has_extension(entry.name, "hgt") && basename(entry.name)[0] != '.') {
            *found = entry;
            count++;
        }
    return count == 1 ||
           FAIL(failure, "the zip holds %u .hgt files, not one; unpack it and name a heightmap",
                count);
}

static bool read_archive(heightmap_t *map, zip_t *archive, failure_t *failure)
{
    zip_stat_t found;
    if (!find_hgt(archive, &found, failure))
        return false;
    zip_file_t *entry = zip_fopen_index(archive, found.index, 0);
    FILE *file =
        entry ? fopencookie(entry, "r", (cookie_io_functions_t){.read = read_entry}) : NULL;
    bool done = file ? read_srtm(map, found.name, file, found.size, failure)
                     : FAIL(failure, "cannot unpack it: %s", zip_strerror(archive));
    /* The checksum is compared only by a read at the end. */
    if (done && (fgetc(file) != EOF || ferror(file)))
        done = FAIL(failure, "the zip is damaged (%s); fetch it again", zip_file_strerror(entry));
    if (file)
        fclose(file);
    if (entry)
        zip_fclose(entry);
    return done;
}

bool read_zipped_hgt(heightmap_t *map, failure_t *failure)
{
    zip_t *archive = zip_open(map->path, ZIP_RDONLY, NULL);
    if (!archive)
        return FAIL(failure, "the zip is cut short or damaged; fetch it again");
    bool done = read_archive(map, archive, failure);
    zip_discard(archive);
    return done;
}
