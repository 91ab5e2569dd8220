#include "daemon/server/shared_memory.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static bool machine_has(size_t bytes)
{
    struct sysinfo machine;
    errno = ENOMEM;
    return sysinfo(&machine) || bytes / machine.mem_unit < machine.totalram;
}

bool shared_memory_create(shared_memory_t *memory, const char *name, size_t size, bool prefault,
                          failure_t *failure)
{
    int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    void *bytes = MAP_FAILED;
    if (fd >= 0 && machine_has(size) && !ftruncate(fd, (off_t)size))
        bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | (prefault ? MAP_POPULATE : 0),
                     fd, 0);
    /* The mapping made before the seal stays writable, and no later one can be. */
    if (bytes != MAP_FAILED &&
        !fcntl(fd, F_ADD_SEALS, F_SEAL_FUTURE_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)) {
        *memory = (shared_memory_t){bytes, size, fd};
        return true;
    }
    failure_set(failure, "cannot make %s of shared memory: %s; %s", text_of_size(size).text,
                strerror(errno), errno == EINVAL ? "streamd needs Linux 5.1" : "lower --budget");
    if (bytes != MAP_FAILED)
        munmap(bytes, size);
    if (fd >= 0)
        close(fd);
    return false;
}

void shared_memory_destroy(shared_memory_t *memory)
{
    if (!memory->bytes)
        return;
    munmap(memory->bytes, memory->size);
    close(memory->fd);
    memory->bytes = NULL;
}

size_t shared_memory_touched(int fd)
{
    struct stat info;
    return fstat(fd, &info) ? 0 : (size_t)info.st_blocks * 512;
}
