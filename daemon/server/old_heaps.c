#include "daemon/server/old_heaps.h"

#include "base/clock.h"
#include "base/memory.h"

#define DELAY_US 250000

void old_heaps_close(old_heaps_t *heaps)
{
    while (heaps->count)
        transport_close_handles(heaps->handles[--heaps->count]);
}

static void run_closing(task_t *task)
{
    old_heaps_close(CONTAINER_OF(task, old_heaps_t, task));
}

static void finish_closing(task_t *task)
{
    CONTAINER_OF(task, old_heaps_t, task)->closing = false;
}

void old_heaps_take(old_heaps_t *heaps, os_handle_t handles[TRANSPORT_HANDLES])
{
    if (heaps->closing || heaps->count == COUNT_OF(heaps->handles)) {
        transport_close_handles(handles);
        return;
    }
    if (!heaps->count++)
        heaps->due_us = clock_now_us() + DELAY_US;
    for (size_t i = 0; i < TRANSPORT_HANDLES; i++)
        heaps->handles[heaps->count - 1][i] = os_handle_take(&handles[i]);
}

int64_t old_heaps_tick(old_heaps_t *heaps, int64_t now_us)
{
    if (heaps->closing || !heaps->count)
        return INT64_MAX;
    if (now_us < heaps->due_us)
        return heaps->due_us;
    heaps->closing = true;
    heaps->task = (task_t){run_closing, .finish = finish_closing};
    worker_submit(heaps->loader, &heaps->task);
    return INT64_MAX;
}
