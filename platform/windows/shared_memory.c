/* Sections that the paging file backs. None can change its size. */
#include "platform/shared_memory.h"

#include "platform/windows/system.h"

#include <psapi.h>
#include <sddl.h>

#define PAGE_BYTES 4096
#define READING (SECTION_QUERY | SECTION_MAP_READ)
/* Even its owner can get no handle with more than READING, nor change that. */
#define READING_ONLY L"D:P(A;;0x5;;;OW)"

static bool fail(shared_memory_t *memory)
{
    system_failed();
    shared_memory_close(memory);
    return false;
}

static bool map(shared_memory_t *memory, DWORD access, size_t size)
{
    MEMORY_BASIC_INFORMATION view;
    memory->bytes = MapViewOfFile(system_handle(memory->handle), access, 0, 0, size);
    if (!memory->bytes || !VirtualQuery(memory->bytes, &view, sizeof view))
        return fail(memory);
    memory->size = size ? size : view.RegionSize;
    /* Another process could have made a section whose pages do not exist. */
    SetLastError(ERROR_INVALID_PARAMETER);
    return (view.State == MEM_COMMIT && view.RegionSize >= size) || fail(memory);
}

size_t shared_memory_limit(void)
{
    return SIZE_MAX;
}

static HANDLE create_section(size_t size, bool others_write)
{
    SECURITY_ATTRIBUTES security = {.nLength = sizeof security};
    MEMORYSTATUSEX machine = {.dwLength = sizeof machine};
    if (GlobalMemoryStatusEx(&machine) && size >= machine.ullTotalPhys) {
        SetLastError(ERROR_NOT_ENOUGH_MEMORY);
        return NULL;
    }
    if (!others_write && !ConvertStringSecurityDescriptorToSecurityDescriptorW(
                             READING_ONLY, SDDL_REVISION_1, &security.lpSecurityDescriptor, NULL))
        return NULL;
    HANDLE section = CreateFileMappingW(INVALID_HANDLE_VALUE, &security, PAGE_READWRITE,
                                        (DWORD)(size >> 32), (DWORD)size, NULL);
    LocalFree(security.lpSecurityDescriptor);
    return section;
}

bool shared_memory_make(shared_memory_t *memory, const char *name, size_t size, unsigned flags)
{
    (void)name;
    bool others_write = flags & SHARED_OTHERS_WRITE;
    *memory = (shared_memory_t){.handle = handle_of_system(create_section(size, others_write))};
    if (!os_handle_is_open(memory->handle))
        return fail(memory);
    if (!map(memory, FILE_MAP_WRITE, size))
        return false;
    for (size_t at = 0; flags & SHARED_PREFAULT && at < size; at += PAGE_BYTES)
        ((volatile char *)memory->bytes)[at] = 0;
    if (others_write)
        return true;
    /* The view stays writable, and no handle that could make another is left. */
    HANDLE self = GetCurrentProcess(), reading;
    if (!DuplicateHandle(self, system_handle(os_handle_take(&memory->handle)), self, &reading,
                         READING, FALSE, DUPLICATE_CLOSE_SOURCE))
        return fail(memory);
    memory->handle = handle_of_system(reading);
    return true;
}

bool shared_memory_map(shared_memory_t *memory, os_handle_t *handle)
{
    *memory = (shared_memory_t){.handle = os_handle_take(handle)};
    return map(memory, FILE_MAP_READ, 0);
}

bool shared_memory_map_writable(shared_memory_t *memory, os_handle_t *handle, size_t size)
{
    *memory = (shared_memory_t){.handle = os_handle_take(handle)};
    if (map(memory, FILE_MAP_WRITE, size))
        return true;
    errno = errno == ENOMEM ? ENOMEM : EINVAL;
    return false;
}

void shared_memory_close(shared_memory_t *memory)
{
    if (memory->bytes && !memory->borrowed)
        UnmapViewOfFile(memory->bytes);
    os_handle_close(&memory->handle);
    *memory = (shared_memory_t){0};
}

/* No view can be replaced in one step. Unlocking pages that are not locked takes them out of the
 * working set. */
void shared_memory_blank(const shared_memory_t *memory, size_t offset, size_t bytes)
{
    if (bytes && !memory->borrowed)
        VirtualUnlock((char *)memory->bytes + offset, bytes);
}

void shared_memory_populate(const shared_memory_t *memory, size_t offset, size_t bytes)
{
    for (size_t at = offset; at < offset + bytes && !memory->borrowed; at += PAGE_BYTES)
        (void)((const volatile char *)memory->bytes)[at];
}

uint64_t pages_resident(const void *start)
{
    MEMORY_BASIC_INFORMATION region;
    PSAPI_WORKING_SET_EX_INFORMATION pages[256];
    uint64_t resident = 0;
    size_t size = start && VirtualQuery(start, &region, sizeof region) ? region.RegionSize : 0;
    for (size_t at = 0; at < size;) {
        DWORD count = 0;
        for (; count < sizeof pages / sizeof *pages && at < size; at += PAGE_BYTES)
            pages[count++].VirtualAddress = (char *)region.BaseAddress + at;
        if (!K32QueryWorkingSetEx(GetCurrentProcess(), pages, count * (DWORD)sizeof *pages))
            return size;
        while (count--)
            resident += pages[count].VirtualAttributes.Valid ? PAGE_BYTES : 0;
    }
    return resident;
}

/* Only of this process. */
size_t shared_memory_resident(const shared_memory_t *memory)
{
    return pages_resident(memory->bytes);
}

void *pages_reserve(size_t bytes)
{
    void *pages = VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    return pages || system_failed() ? pages : NULL;
}

void pages_release(void *pages, size_t bytes)
{
    (void)bytes;
    if (pages)
        VirtualFree(pages, 0, MEM_RELEASE);
}

size_t page_bytes(void)
{
    return PAGE_BYTES;
}

void pages_keep_small(void *pages, size_t bytes)
{
    (void)pages, (void)bytes;
}

/* A page that was reset reads as it did before, or as zeros. */
void pages_discard(void *pages, size_t bytes)
{
    memset(pages, 0, bytes);
    if (bytes && VirtualAlloc(pages, bytes, MEM_RESET, PAGE_READWRITE))
        VirtualUnlock(pages, bytes);
}
