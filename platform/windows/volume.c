#include "platform/volume.h"

#include "platform/windows/system.h"

#define NOTE_STREAM ":streamd" /* an alternate data stream, which NTFS has */

volume_kind_t volume_kind(const char *path)
{
    wide_path_t wide, top;
    bool remote = path_widen(path, &wide) && GetVolumePathNameW(wide.text, top.text, PATH_MAX) &&
                  GetDriveTypeW(top.text) == DRIVE_REMOTE;
    return remote ? VOLUME_NETWORK : VOLUME_LOCAL;
}

/* On NTFS, a file's number has a count of how often its record was reused. */
uint64_t volume_file_identity(const char *path)
{
    struct stat info;
    return stat(path, &info) ? 0 : info.st_ino * 0x9e3779b97f4a7c15U + 1;
}

/* Without them, Wine would make a file of that name. */
static bool has_streams(const char *path)
{
    wide_path_t wide;
    DWORD features = 0;
    HANDLE file = path_widen(path, &wide) ? system_open(wide.text, FILE_READ_ATTRIBUTES) : NULL;
    if (file) {
        GetVolumeInformationByHandleW(file, NULL, 0, NULL, NULL, &features, NULL, 0);
        CloseHandle(file);
    }
    return features & FILE_NAMED_STREAMS;
}

static int open_note(const char *path, int flags)
{
    char name[PATH_MAX + sizeof NOTE_STREAM];
    snprintf(name, sizeof name, "%s" NOTE_STREAM, path);
    return has_streams(path) ? open(name, flags) : -1;
}

void volume_set_note(const char *path, const void *note, size_t size)
{
    int fd = open_note(path, O_WRONLY | O_CREAT);
    if (fd < 0)
        return;
    pwrite(fd, note, size, 0);
    close(fd);
}

bool volume_get_note(const char *path, void *note, size_t size)
{
    int fd = open_note(path, O_RDONLY);
    if (fd < 0)
        return false;
    bool whole = preadv(fd, &(struct iovec){note, size}, 1, 0) == (ssize_t)size;
    close(fd);
    return whole;
}
