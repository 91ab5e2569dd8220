/* Preloaded into arm64 programs under qemu. With QEMU_PAGESIZE, qemu reports large pages, but still
 * takes any multiple of 4 KiB and rounds no length up. This adds what a kernel with such pages
 * does, except that an address inside a page ends the program, since callers often ignore EINVAL.
 */
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HOST_PAGE_BYTES 4096

static void check(const char *call, uintptr_t position)
{
    if (position % (size_t)getpagesize()) {
        fprintf(stderr, "%s at %#zx, which is inside a page of %d bytes\n", call, position,
                getpagesize());
        abort();
    }
}

static size_t whole_pages(size_t bytes)
{
    return roundup(bytes, (size_t)getpagesize());
}

/* The loader allocates from the rest of its last page, of which qemu has marked only 4 KiB valid.
 */
__attribute__((constructor)) static void mend_loader_page(void)
{
    char *in_last_page = (char *)&_r_debug;
    mprotect(in_last_page - (uintptr_t)in_last_page % (size_t)getpagesize(), 1,
             PROT_READ | PROT_WRITE);
}

#pragma GCC visibility push(default)

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    check("mmap", flags & MAP_FIXED ? (uintptr_t)addr : 0);
    check("mmap of a file", (uintptr_t)offset);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (void *)syscall(SYS_mmap, addr, whole_pages(len), prot, flags, fd, offset);
}

int munmap(void *addr, size_t len)
{
    check("munmap", (uintptr_t)addr);
    return (int)syscall(SYS_munmap, addr, whole_pages(len));
}

int mprotect(void *addr, size_t len, int prot)
{
    check("mprotect", (uintptr_t)addr);
    return (int)syscall(SYS_mprotect, addr, whole_pages(len), prot);
}

int madvise(void *addr, size_t len, int advice)
{
    check("madvise", (uintptr_t)addr);
    return (int)syscall(SYS_madvise, addr, whole_pages(len), advice);
}

/* qemu would give a byte for each of the host's pages. */
int mincore(void *start, size_t len, unsigned char *vec)
{
    check("mincore", (uintptr_t)start);
    for (size_t at = 0; at < len; at += (size_t)getpagesize())
        if (syscall(SYS_mincore, (char *)start + at, HOST_PAGE_BYTES, vec++))
            return -1;
    return 0;
}
