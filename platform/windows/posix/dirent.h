/* The entries of a folder, in UTF-8 and with their file numbers. */
#ifndef STREAMD_PLATFORM_WINDOWS_DIRENT_H
#define STREAMD_PLATFORM_WINDOWS_DIRENT_H

enum {
    DT_UNKNOWN = 0,
    DT_DIR = 4,
    DT_REG = 8,
    DT_LNK = 10
};

#define IFTODT(mode) ((mode) >> 12)

struct dirent {
    uint64_t d_ino;
    unsigned char d_type;
    char d_name[3 * 255 + 1];
};

typedef struct folder_listing DIR;

#define opendir posix_opendir
#define readdir posix_readdir
#define closedir posix_closedir

DIR *opendir(const char *path);
struct dirent *readdir(DIR *folder);
int dirfd(DIR *folder);
int closedir(DIR *folder);

#endif
