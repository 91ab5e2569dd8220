#include "platform/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

static bool fail(shared_memory_t *memory, int cause)
{
    shared_memory_close(memory);
    errno = cause;
    return false;
}

static bool map(shared_memory_t *memory, size_t size, int protection, int flags)
{
    void *bytes =
        mmap(NULL, size, protection, MAP_SHARED | flags, os_handle_native(memory->handle), 0);
    if (bytes == MAP_FAILED)
        return fail(memory, errno);
    memory->bytes = bytes;
    memory->size = size;
    return true;
}

size_t shared_memory_limit(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur > SIZE_MAX ? SIZE_MAX : limit.rlim_cur;
}

bool shared_memory_make(shared_memory_t *memory, const char *name, size_t size, unsigned flags)
{
    *memory = (shared_memory_t){0};
    struct sysinfo machine;
    if (!sysinfo(&machine) && size / machine.mem_unit >= machine.totalram)
        return fail(memory, ENOMEM);
    /* Going over the limit would raise SIGXFSZ, which kills the process. */
    if (size > shared_memory_limit())
        return fail(memory, EFBIG);
    memory->handle = os_handle_adopt(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
    int fd = os_handle_native(memory->handle);
    if (fd < 0 || ftruncate(fd, (off_t)size))
        return fail(memory, errno);
    if (!map(memory, size, PROT_READ | PROT_WRITE, flags & SHARED_PREFAULT ? MAP_POPULATE : 0))
        return false;
    /* The mapping made before the write seal stays writable, and no later one can be. */
    int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL |
                (flags & SHARED_OTHERS_WRITE ? 0 : F_SEAL_FUTURE_WRITE);
    return !fcntl(fd, F_ADD_SEALS, seals) || fail(memory, errno);
}

bool shared_memory_map(shared_memory_t *memory, os_handle_t *handle)
{
    *memory = (shared_memory_t){.handle = os_handle_take(handle)};
    struct stat info;
    if (fstat(os_handle_native(memory->handle), &info))
        return fail(memory, errno);
    return map(memory, (size_t)info.st_size, PROT_READ, 0);
}

bool shared_memory_map_writable(shared_memory_t *memory, os_handle_t *handle, size_t size)
{
    *memory = (shared_memory_t){.handle = os_handle_take(handle)};
    int fd = os_handle_native(memory->handle);
    int seals = fcntl(fd, F_GET_SEALS);
    struct stat info;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &info) || (size_t)info.st_size < size)
        return fail(memory, EINVAL);
    return map(memory, size, PROT_READ | PROT_WRITE, 0);
}

void shared_memory_close(shared_memory_t *memory)
{
    if (!memory->borrowed)
        pages_release(memory->bytes, memory->size);
    os_handle_close(&memory->handle);
    *memory = (shared_memory_t){0};
}

void shared_memory_blank(const shared_memory_t *memory, size_t offset, size_t bytes)
{
    if (bytes && !memory->borrowed)
        (void)mmap((char *)memory->bytes + offset, bytes, PROT_READ,
                   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void shared_memory_populate(const shared_memory_t *memory, size_t offset, size_t bytes)
{
    if (bytes && !memory->borrowed)
        madvise((char *)memory->bytes + offset, bytes, MADV_POPULATE_READ);
}

size_t shared_memory_resident(const shared_memory_t *memory)
{
    struct stat info;
    return fstat(os_handle_native(memory->handle), &info) ? 0 : (size_t)info.st_blocks * 512;
}

uint64_t pages_resident(const void *start)
{
    FILE *maps = fopen("/proc/self/smaps", "re");
    char line[512];
    bool inside = false;
    uint64_t kibibytes = 0;
    while (maps && fgets(line, sizeof line, maps)) {
        char *rest;
        uintptr_t low = strtoull(line, &rest, 16);
        if (*rest == '-')
            inside = low <= (uintptr_t)start && (uintptr_t)start < strtoull(rest + 1, NULL, 16);
        else if (inside && strncmp(line, "Rss:", 4) == 0)
            kibibytes = strtoull(line + 4, NULL, 10);
    }
    if (maps)
        fclose(maps);
    return kibibytes * 1024;
}

void *pages_reserve(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    return pages;
}

void pages_release(void *pages, size_t bytes)
{
    if (pages)
        munmap(pages, bytes);
}

size_t page_bytes(void)
{
    return (size_t)getpagesize();
}

void pages_keep_small(void *pages, size_t bytes)
{
    madvise(pages, bytes, MADV_NOHUGEPAGE);
}

void pages_discard(void *pages, size_t bytes)
{
    /* It is refused in a process that has locked its memory. */
    if (madvise(pages, bytes, MADV_DONTNEED))
        memset(pages, 0, bytes);
}
