#include "platform/process.h"

#include "platform/windows/system.h"

#include <psapi.h>

/* Handles are not numbered from zero, and the C library reserves its first three descriptors. */
void process_fill_standard_streams(void)
{
}

bool process_can_open(unsigned count)
{
    (void)count;
    return true;
}

const char *process_limit_behind(int error)
{
    return error == ENOMEM ? "virtual memory (the size of the paging file)" : "open files";
}

uint64_t process_private_bytes(void)
{
    PROCESS_MEMORY_COUNTERS counters;
    return K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters)
               ? counters.PagefileUsage
               : 0;
}

void process_keep_malloc_small(void)
{
}

void process_trim_malloc(void)
{
    _heapmin();
}
