#include "daemon/assets/roots/packs.h"

#include "base/memory.h"
#include "daemon/assets/roots/folder.h"
#include "platform/file.h"

#include <string.h>
#include <unistd.h>

#define NOT_REGULAR ENODEV

typedef struct open_pack {
    struct open_pack *next;
    packs_t *packs;
    uint64_t stamp;
    unsigned users;
    int fd;
} open_pack_t;

bool packs_init(packs_t *packs, const char *index_path, idle_pool_t *listings)
{
    const char *slash = strrchr(index_path, '/');
    *packs = (packs_t){.listings = listings};
    pthread_mutex_init(&packs->lock, NULL);
    packs->folder =
        slash ? text_format("%.*s", (int)MAX(slash - index_path, 1), index_path) : text_copy(".");
    return packs->folder;
}

void packs_finish(packs_t *packs)
{
    pthread_mutex_destroy(&packs->lock);
    memory_free(packs->folder);
}

int packs_find(packs_t *packs, const char *name, char *path, struct stat *info)
{
    if (strlen(packs->folder) + 1 + strlen(name) >= PATH_MAX) {
        *path = '\0';
        return ENAMETOOLONG;
    }
    char *rest = stpcpy(stpcpy(path, packs->folder), "/");
    memcpy(rest, name, strlen(name) + 1);
    int error = stat(path, info) ? errno : 0;
    if (error == ENOENT && (error = folder_find(packs->listings, packs->folder, name, path, info)))
        memcpy(stpcpy(rest - 1, "/"), name, strlen(name) + 1);
    return error || S_ISREG(info->st_mode) ? error : NOT_REGULAR;
}

int packs_check(packs_t *packs, const char *name, struct stat *info)
{
    char path[PATH_MAX];
    int error = packs_find(packs, name, path, info);
    if (error)
        return error;
    int fd = file_open_inside(packs->folder, path, DISK_SOURCE_FLAGS);
    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

static void release(const open_file_t *file)
{
    open_pack_t *pack = file->handle;
    packs_t *packs = pack->packs;
    pthread_mutex_lock(&packs->lock);
    bool last = !--pack->users;
    open_pack_t **link = &packs->open;
    while (last && *link != pack)
        link = &(*link)->next;
    if (last)
        *link = pack->next;
    pthread_mutex_unlock(&packs->lock);
    if (last) {
        close(pack->fd);
        memory_free(pack);
    }
}

static open_pack_t *share(packs_t *packs, uint64_t stamp)
{
    pthread_mutex_lock(&packs->lock);
    open_pack_t *pack = packs->open;
    while (pack && pack->stamp != stamp)
        pack = pack->next;
    if (pack)
        pack->users++;
    pthread_mutex_unlock(&packs->lock);
    return pack;
}

/* Sets errno on failure. */
static open_pack_t *open_first(packs_t *packs, const char *path, const disk_state_t *state)
{
    int fd = file_open_inside(packs->folder, path, DISK_SOURCE_FLAGS);
    if (fd < 0)
        return NULL;
    bool same = disk_unchanged(fd, state);
    open_pack_t *pack = same ? NEW(open_pack_t) : NULL;
    if (!pack) {
        close(fd);
        errno = same ? ENOMEM : ESTALE;
        return NULL;
    }
    pthread_mutex_lock(&packs->lock);
    *pack = (open_pack_t){packs->open, packs, state->stamp, .users = 1, fd};
    packs->open = pack;
    pthread_mutex_unlock(&packs->lock);
    return pack;
}

int packs_open(packs_t *packs, const char *path, open_file_t *opened)
{
    static const file_access_t access = {.close = release};
    open_pack_t *pack = share(packs, opened->state.stamp);
    if (!pack && !(pack = open_first(packs, path, &opened->state)))
        return errno;
    opened->access = &access;
    opened->handle = pack;
    opened->fd = pack->fd;
    return 0;
}

void packs_describe(int error, failure_t *failure)
{
    if (error == EXDEV)
        failure_set(failure, "is a link that leads out of the index's folder; move the file there, "
                             "or the index to a folder that holds it");
    else if (error == NOT_REGULAR)
        failure_set(failure, "is not a regular file; name the pack itself");
    else
        failure_set(failure, "cannot be opened: %s; give its path from the index's folder",
                    strerror(error));
}
