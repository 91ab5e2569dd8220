/* Packs and their indexes, for tests and benchmarks. */
#ifndef STREAMD_TESTS_ASSETS_PACK_H
#define STREAMD_TESTS_ASSETS_PACK_H

#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <stdio.h>

/* Joins the files, with a few other bytes around each, into FOLDER/data/game.pak, and lists them in
 * FOLDER/index.csv, whose path it returns. Both are replaced by a rename. */
static inline const char *write_pack(const char *folder, const char *const *names,
                                     const char *const *paths, size_t count)
{
    const char *new_pack = scratch_path("new-pack"), *new_index = scratch_path("new-index");
    FILE *pack = fopen(new_pack, "wb"), *index = fopen(new_index, "w");
    CHECK(pack && index);
    fputs("PACK1", pack);
    fputs("asset,file,offset,length\n", index);
    for (size_t i = 0; i < count; i++) {
        size_t size;
        char *bytes = file_read(paths[i], &size);
        fprintf(index, "%s,data/game.pak,%ld,%zu\n", names[i], ftell(pack), size);
        CHECK(fwrite(bytes, 1, size, pack) == size);
        fputs("OggS", pack);
        free(bytes);
    }
    const char *path = scratch_path("%s/index.csv", folder);
    CHECK(!fclose(pack) && !fclose(index));
    CHECK(!rename(new_pack, scratch_path("%s/data/game.pak", folder)) && !rename(new_index, path));
    return path;
}

#endif
