#include "daemon/server/shortage.h"

#include "base/memory.h"

#include <stdatomic.h>
#include <sys/param.h>

#define FIRST_WAIT_US 10000
#define LASTING_WAIT_US 300000
#define LONGEST_WAIT_US 5000000
/* A retry may fail only when its loads run, so a shortage ends after this long with no failure. */
#define QUIET_US 1000000

int64_t shortage_tick(shortage_t *shortage, int64_t now_us)
{
    uint64_t failures = memory_failures();
    if (failures != shortage->failures) {
        shortage->failures = failures;
        atomic_store(shortage->published, (uint32_t)MIN(failures, UINT32_MAX));
        if (!shortage->wait_us)
            log_limited(shortage->log, OUT_OF_MEMORY);
        if (!shortage->wants_retry) {
            shortage->wait_us = MIN(MAX(2 * shortage->wait_us, FIRST_WAIT_US), LONGEST_WAIT_US);
            shortage->due_us = now_us + shortage->wait_us;
            shortage->wants_retry = true;
        }
    }
    if (!shortage->wants_retry && now_us >= shortage->due_us)
        shortage->wait_us = 0;
    return shortage->wait_us ? shortage->due_us : INT64_MAX;
}

bool shortage_take_retry(shortage_t *shortage, int64_t now_us)
{
    if (!shortage->wants_retry || now_us < shortage->due_us)
        return false;
    shortage->wants_retry = false;
    shortage->due_us = now_us + QUIET_US;
    return true;
}

bool shortage_is_lasting(const shortage_t *shortage)
{
    return shortage->wait_us >= LASTING_WAIT_US;
}
