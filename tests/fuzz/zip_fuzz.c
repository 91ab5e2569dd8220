/* The input is a zip archive. Whatever it lists is either refused or lies inside it. */
#include "daemon/assets/roots/zip_file.h"
#include "schema/names.h"
#include "tests/fuzz/fuzz.h"

static void locate(const zip_item_t *item, void *user)
{
    const open_file_t *archive = user;
    open_file_t member = *archive;
    found_file_t file = {
        .bytes = item->bytes, .deflated = item->deflated, .place = item->directory_offset};
    CHECK(strlen(item->name) <= NAME_MAX_BYTES);
    if (zip_file_locate(&file, item->name, &member, &(failure_t){""}) == STREAMD_OK)
        CHECK(member.start <= archive->bytes &&
              member.stored_bytes <= archive->bytes - member.start);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    open_file_t archive = {.fd = fuzz_memory_file(data, size), .bytes = size};
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", archive.fd);
    zip_file_each(path, locate, &archive, &archive.state, &(failure_t){""});
    close(archive.fd);
    return 0;
}
