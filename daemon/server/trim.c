#include "daemon/server/trim.h"

#include "base/clock.h"
#include "base/memory.h"
#include "platform/process.h"

#include <sys/param.h>

#define QUIET_US 3000000
#define LIGHT_EVERY_US 1000000

void trim_later(trim_t *trim)
{
    trim->due_us = clock_now_us() + QUIET_US;
}

void trim_soon(trim_t *trim)
{
    trim->due_us = trim->due_us ? trim->due_us : clock_now_us();
}

static void run_trim(task_t *task)
{
    trim_t *trim = CONTAINER_OF(task, trim_t, task);
    trim->heads_state = trim->quiet ? heads_update_step(trim->heads, false) : HEADS_CURRENT;
    if (trim->heads_state == HEADS_UNDER_WAY)
        return;
    trim->again = trim->quiet && assets_trim(trim->assets);
    int64_t start = clock_thread_cpu_us();
    if (trim->owns_process)
        process_trim_malloc();
    int64_t took_us = clock_thread_cpu_us() - start;
    trim->next_light_us = clock_now_us() + MAX(LIGHT_EVERY_US, took_us * 1000);
}

static void finish_trim(task_t *task)
{
    trim_t *trim = CONTAINER_OF(task, trim_t, task);
    if (trim->heads_state == HEADS_UNDER_WAY)
        trim_soon(trim);
    else if (trim->again || trim->heads_state == HEADS_PUT_OFF)
        trim_later(trim);
}

int64_t trim_tick(trim_t *trim, int64_t now_us)
{
    if (!trim->due_us || worker_busy(trim->loader))
        return INT64_MAX;
    trim->quiet = now_us >= trim->due_us;
    if (trim->quiet)
        trim->due_us = 0;
    else if (!trim->owns_process || now_us < trim->next_light_us)
        return trim->due_us;
    trim->task = (task_t){run_trim, .finish = finish_trim};
    worker_submit(trim->loader, &trim->task);
    return INT64_MAX;
}
