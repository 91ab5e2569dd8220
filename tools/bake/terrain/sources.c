#include "tools/bake/terrain/sources.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

/* Of a file's start, within which an ASCII grid's header must begin. */
#define SNIFFED_BYTES 1024

static bool has_esri_header(const char *path)
{
    if (!has_extension(path, "flt") && !has_extension(path, "bil"))
        return false;
    FILE *header = open_beside(path, "hdr");
    if (header)
        fclose(header);
    return header;
}

/* Formats are told by content, and those without a header by the file's name. */
static bool read_any(heightmap_t *map, FILE *file, failure_t *failure)
{
    struct stat status;
    if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode))
        return FAIL(failure, "it is not a regular file; name the heightmap itself");
    if (status.st_size == 0)
        return FAIL(failure, "the file is empty; export it again");

    char start[SNIFFED_BYTES + 1] = "";
    if (fread(start, 1, SNIFFED_BYTES, file) < 4)
        return FAIL(failure, "the file is cut short; export it again");
    rewind(file);

    const char *path = map->path;
    if (!memcmp(start, "\x89PNG", 4))
        return read_png(map, file, failure);
    if (has_extension(path, "gz"))
        return FAIL(failure, "it is compressed; unpack it with gunzip first");
    if (has_extension(path, "hgt"))
        return read_hgt(map, file, (uint64_t)status.st_size, failure);
    if (has_esri_header(path) && !map->raw.width)
        return read_with_gdal(map, failure);
    /* Without a header the first samples may spell anything, TIFF's short signature included. */
    map->raw.is_float |=
        has_extension(path, "r32") || has_extension(path, "f32") || has_extension(path, "flt");
    if (has_extension(path, "raw") || has_extension(path, "r16") || map->raw.width ||
        map->raw.is_float)
        return read_raw(map, file, (uint64_t)status.st_size, failure);
    if (!memcmp(start, "II*", 4) || !memcmp(start, "MM\0*", 4) || !memcmp(start, "II+", 4) ||
        !memcmp(start, "MM\0+", 4))
        return read_with_gdal(map, failure);
    if (!memcmp(start, "PK\3\4", 4))
        return read_zipped_hgt(map, failure);
    if (!memcmp(start, "RIFF", 4) && !memcmp(start + 8, "WEBP", 4))
        return FAIL(failure, "it is a WebP picture; convert it to PNG, for example with dwebp");
    if (!memcmp(start, "\xff\xfe", 2) || !memcmp(start, "\xfe\xff", 2))
        return FAIL(failure, "it looks like text in UTF-16; save it as ASCII or UTF-8");
    if (strcasestr(start, "ncols") || strcasestr(start, "nrows"))
        return read_ascii_grid(map, file, failure);
    return FAIL(failure,
                "it is not a PNG, TIFF, ESRI grid, .hgt, .raw, .r16 or .r32 heightmap; export it "
                "as one, or give --size if it holds bare samples");
}

bool source_read(heightmap_t *map, failure_t *failure)
{
    map->nodata = NAN;
    map->scale = 1;
    failure_t cause;
    FILE *file = fopen(map->path, "rbe");
    bool done =
        file ? read_any(map, file, &cause) : FAIL(&cause, "cannot open it: %s", strerror(errno));
    if (file)
        fclose(file);
    return done || FAIL(failure, "%s: %s", map->path, cause.text);
}
