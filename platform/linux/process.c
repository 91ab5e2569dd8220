#include "platform/process.h"

#include "platform/wakeup.h"

#include <errno.h>
#include <fcntl.h>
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
