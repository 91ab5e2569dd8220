#include "daemon/declarations/declarations.h"
#include "schema/names.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = fuzz_memory_file(data, size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    declarations_t declarations = {0};
    failure_t failure = {""};
    CHECK(declarations_read(&declarations, path, &failure) || *failure.text);
    declarations_offer_file("sound/cave/drip.wav", &declarations);
    for (size_t i = 0; i < declarations.assets.count; i++) {
        const declaration_t *it = declarations.assets.items[i];
        CHECK(name_is_valid_asset(it->name) && !declaration_is_glob(it->name));
        CHECK(name_is_valid_context(it->context->name));
        CHECK(id_map_find(&it->context->by_asset, name_id(it->name)) == it);
        CHECK(it->latency.level <= STREAMD_LATENCY_HIGH);
    }
    declarations_clear(&declarations);
    close(fd);
    return 0;
}
