#include "platform/process.h"

#include "platform/wakeup.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

void process_fill_standard_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        fcntl(fd, F_SETFD, 0);
    if (fd >= 0)
        close(fd);
}

const char *process_limit_behind(int error)
{
    return error == ENOMEM || error == ENOBUFS ? "address space (ulimit -v)"
           : error == EFBIG                    ? "file size (ulimit -f)"
                                               : "open files (ulimit -n)";
}

bool process_can_open(unsigned count)
{
    os_handle_t handles[PROCESS_MOST_TO_OPEN];
    unsigned opened = 0;
    while (opened < count && os_handle_is_open(handles[opened] = wakeup_create()))
        opened++;
    for (unsigned i = 0; i < opened; i++)
        os_handle_close(&handles[i]);
    return opened == count;
}

uint64_t process_private_bytes(void)
{
    unsigned long resident = 0, shared = 0;
    FILE *file = fopen("/proc/self/statm", "re");
    if (file) {
        (void)!fscanf(file, "%*u %lu %lu", &resident, &shared); // NOLINT(cert-err34-c)
        fclose(file);
    }
    return (resident - shared) * (uint64_t)sysconf(_SC_PAGESIZE);
}

void process_keep_malloc_small(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MXFAST, 0);
    mallopt(M_TOP_PAD, 32 << 10); /* with none, each new page takes a system call */
    /* Large buffers go back to the system when they are freed, however many there have been. */
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
}

void process_trim_malloc(void)
{
    malloc_trim(0);
}
