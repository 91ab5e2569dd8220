#include "platform/volume.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#define NOTE_NAME "user.streamd"

static bool lacks_shared_locks(const struct mntent *mount)
{
    static const char *const types[] = {"fuse.sshfs", "fuse.rclone", "fuse.gvfsd-fuse",
                                        "fuse.s3fs"};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (!strcmp(mount->mnt_type, types[i]))
            return true;
    return hasmntopt(mount, "nolock") || hasmntopt(mount, "nobrl") ||
           hasmntopt(mount, "local_lock=all") || hasmntopt(mount, "local_lock=posix");
}

static bool is_mounted_without_locks(const char *real)
{
    FILE *table = setmntent("/proc/self/mounts", "r");
    bool lacks = false;
    char line[2 * PATH_MAX];
    /* A mount hides the earlier ones that hold the same path. */
    for (struct mntent mount; table && getmntent_r(table, &mount, line, sizeof line);) {
        size_t length = strlen(mount.mnt_dir);
        if (!strncmp(real, mount.mnt_dir, length) &&
            (length == 1 || !real[length] || real[length] == '/'))
            lacks = lacks_shared_locks(&mount);
    }
    if (table)
        endmntent(table);
    return lacks;
}

volume_kind_t volume_kind(const char *path)
{
    char copy[PATH_MAX];
    char real[PATH_MAX];
    struct statfs volume;
    snprintf(copy, sizeof copy, "%s", path);
    if ((!realpath(path, real) && !realpath(dirname(copy), real)) || statfs(real, &volume))
        return VOLUME_LOCAL;
    switch ((uint32_t)volume.f_type) {
    case NFS_SUPER_MAGIC:
    case SMB_SUPER_MAGIC:
    case 0xff534d42: /* CIFS */
    case 0xfe534d42: /* SMB2 */
    case 0x6b414653: /* AFS */
    case 0x00c36400: /* Ceph */
    case 0x0bd00bd0: /* Lustre */
        return is_mounted_without_locks(real) ? VOLUME_NETWORK_WITHOUT_LOCKS : VOLUME_NETWORK;
    case 0x65735546: /* FUSE, which also serves local disks */
        return is_mounted_without_locks(real) ? VOLUME_NETWORK_WITHOUT_LOCKS : VOLUME_LOCAL;
    default:
        return VOLUME_LOCAL;
    }
}

uint64_t volume_file_identity(const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, &status))
        return 0;
    /* A deleted file's number soon goes to another. */
    uint64_t born = (uint64_t)status.stx_btime.tv_sec * 1000000000 + status.stx_btime.tv_nsec;
    return status.stx_ino * 0x9e3779b97f4a7c15U + (status.stx_mask & STATX_BTIME ? born : 0);
}

void volume_set_note(const char *path, const void *note, size_t size)
{
    setxattr(path, NOTE_NAME, note, size, 0);
}

bool volume_get_note(const char *path, void *note, size_t size)
{
    return getxattr(path, NOTE_NAME, note, size) == (ssize_t)size;
}
