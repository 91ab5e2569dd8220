/* Packs and their indexes, for tests and benchmarks. */
#ifndef STREAMD_TESTS_ASSETS_PACK_H
#define STREAMD_TESTS_ASSETS_PACK_H

#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <stdio.h>
#include <string.h>

#define PACK_NAME "data/game.pak"
#define PACK_MAGIC "PACK1"
#define PACK_FILLER "OggS"

/* Where write_pack puts a file, if all have `bytes`. */
static inline size_t pack_offset(size_t number, size_t bytes)
{
    return strlen(PACK_MAGIC) + number * (bytes + strlen(PACK_FILLER));
}

/* Joins the files, with a few other bytes around each, into FOLDER/PACK_NAME, and lists them in
 * FOLDER/index.csv, whose path it returns. Both are replaced by a rename. */
static inline const char *write_pack(const char *folder, const char *const *names,
                                     const char *const *paths, size_t count)
{
    const char *new_pack = scratch_path("new-pack"), *new_index = scratch_path("new-index");
    FILE *pack = fopen(new_pack, "wb"), *index = fopen(new_index, "w");
    CHECK(pack && index);
    fputs(PACK_MAGIC, pack);
    fputs("asset,file,offset,length\n", index);
    for (size_t i = 0; i < count; i++) {
        size_t size;
        char *bytes = file_read(paths[i], &size);
        fprintf(index, "%s," PACK_NAME ",%ld,%zu\n", names[i], ftell(pack), size);
        CHECK(fwrite(bytes, 1, size, pack) == size);
        fputs(PACK_FILLER, pack);
        free(bytes);
    }
    const char *path = scratch_path("%s/index.csv", folder);
    CHECK(!fclose(pack) && !fclose(index));
    CHECK(!rename(new_pack, scratch_path("%s/" PACK_NAME, folder)) && !rename(new_index, path));
    return path;
}

#endif
