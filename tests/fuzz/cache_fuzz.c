/* The input is the shipped cache's file for a sound. Its header's checksum is mended first, or
 * nothing behind that check would be reached. */
#include "base/memory.h"
#include "daemon/assets/assets.h"
#include "daemon/assets/cache_reader.h"
#include "tests/fuzz/fuzz.h"

#include <fcntl.h>

static assets_t *assets;
static int cache_file;

static void start(void)
{
    static const char *const root = FIXTURE("assets/version1");
    cache_file = open(scratch_path("shipped/22f3af6064be0d72.sdcache"), O_WRONLY | O_CREAT, 0600);
    assets_options_t options = {&root, 1, .shipped_cache_dir = scratch_path("shipped/"),
                                .logger = FUZZ_LOGGER};
    assets = assets_create(&options, &(failure_t){""});
    CHECK(assets && cache_file >= 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!assets)
        start();
    CHECK(pwrite(cache_file, data, size, 0) == (ssize_t)size && !ftruncate(cache_file, size));
    if (size >= sizeof(cache_header_t)) {
        cache_header_t header;
        memcpy(&header, data, sizeof header);
        header.header_crc = cache_header_crc(&header);
        CHECK(pwrite(cache_file, &header, sizeof header, 0) == sizeof header);
    }
    source_t *source;
    asset_format_t format;
    failure_t failure;
    if (assets_open(assets, "ramp.wav", STREAMD_KIND_SOUND, VARIANT_EXACT, &source, &format,
                    &failure) < 0)
        return 0;
    CHECK(format.channels && format.sample_rate && format.bytes % (2ULL * format.channels) == 0);
    CHECK(format.channels <= UINT16_MAX && format.loop_end <= format.bytes / 2 / format.channels);
    struct iovec payload = {NEW_ARRAY(char, format.bytes), format.bytes};
    assets_read(assets, source, 0, &payload, 1, &failure);
    free(payload.iov_base);
    source_close(source);
    assets_trim(assets);
    return 0;
}
