#include "platform/windows/posix/descriptors.h"

#include <dirent.h>

struct folder_listing {
    int fd;
    HANDLE handle;
    const FILE_ID_BOTH_DIR_INFO *next; /* in `batch`, or NULL if that is used up */
    struct dirent entry;
    _Alignas(8) char batch[8192];
};

DIR *opendir(const char *path)
{
    DIR *folder = calloc(1, sizeof *folder);
    if (!folder)
        return NULL;
    folder->fd = open(path, O_RDONLY | O_YIELDING);
    folder->handle = folder->fd < 0 ? NULL : descriptor_borrow(folder->fd, FILE_LIST_DIRECTORY);
    if (folder->handle)
        return folder;
    int error = errno;
    if (folder->fd >= 0)
        close(folder->fd);
    free(folder);
    errno = error;
    return NULL;
}

struct dirent *readdir(DIR *folder)
{
    if (!folder->next && !GetFileInformationByHandleEx(folder->handle, FileIdBothDirectoryInfo,
                                                       folder->batch, sizeof folder->batch))
        return NULL;
    const FILE_ID_BOTH_DIR_INFO *found = folder->next ? folder->next : (void *)folder->batch;
    folder->next = found->NextEntryOffset
                       ? (const void *)((const char *)found + found->NextEntryOffset)
                       : NULL;
    struct dirent *entry = &folder->entry;
    entry->d_ino = (uint64_t)found->FileId.QuadPart;
    entry->d_type = found->FileAttributes & FILE_ATTRIBUTE_DIRECTORY ? DT_DIR : DT_REG;
    path_narrow(found->FileName, found->FileNameLength / sizeof(wchar_t), entry->d_name,
                sizeof entry->d_name);
    return entry;
}

int dirfd(DIR *folder)
{
    return folder->fd;
}

int closedir(DIR *folder)
{
    descriptor_return(folder->fd, folder->handle);
    close(folder->fd);
    free(folder);
    return 0;
}
