#include "daemon/settings/settings.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = fuzz_memory_file(data, size);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    settings_t settings = settings_default();
    failure_t failure = {""};
    if (settings_read(&settings, path, &failure) && settings_check(&settings, &failure)) {
        CHECK(settings.budget >= SETTINGS_MIN_BUDGET && settings.budget <= SETTINGS_MAX_BUDGET);
        CHECK(settings.latencies.low_ms && (!settings.game || !strchr(settings.game, '/')));
        rule_set_t rules = {0};
        rule_set_replace(&rules, settings.rules, settings.rule_count);
        rule_set_apply(&rules, "sound/ui/click.wav");
        rule_set_clear(&rules);
    } else {
        CHECK(*failure.text);
    }
    settings_free(&settings);
    close(fd);
    return 0;
}
