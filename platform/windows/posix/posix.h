/* The part of POSIX that streamd uses and mingw-w64 lacks, or has only for short ANSI paths. The
 * build includes this before every source file, and puts this folder before the system's headers.
 *
 * Paths are UTF-8 of up to PATH_MAX bytes, with either slash; those that are returned have forward
 * ones. Files are binary and never inherited, and others may write, rename and delete them while
 * they are open. Symbolic links and junctions are followed, and never reported. */
#ifndef STREAMD_PLATFORM_WINDOWS_POSIX_H
#define STREAMD_PLATFORM_WINDOWS_POSIX_H

/* These come first, so that their own declarations keep their names. */
#include <direct.h>
#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#undef PATH_MAX
#define PATH_MAX 4096

/* Those of mingw-w64 trip -Wconversion. */
#undef isfinite
#undef isinf
#undef isnan
#undef signbit
#define isfinite __builtin_isfinite
#define isinf __builtin_isinf
#define isnan __builtin_isnan
#define signbit __builtin_signbit

/* ---- Files ---- */

#define O_CLOEXEC 0
#define O_NOCTTY 0
#define O_NONBLOCK 0
#define O_YIELDING 0x1000000 /* see file_yielding_flag */
#define LOCK_EX 2
#define LOCK_UN 8
#define UTIME_NOW (-1)
#define UTIME_OMIT (-2)
#define IOV_MAX 1024
#define EDQUOT 200
#define ESTALE 201

#undef stat
#undef fstat
#undef ftruncate
#define stat posix_stat
#define dev_t uint64_t
#define ino_t uint64_t
#define st_atime st_atim.tv_sec
#define st_mtime st_mtim.tv_sec

struct stat {
    dev_t st_dev;
    ino_t st_ino;
    unsigned st_mode;
    unsigned st_nlink;
    int64_t st_size;
    struct timespec st_atim, st_mtim, st_ctim;
};

struct iovec {
    void *iov_base;
    size_t iov_len;
};

#define access posix_access
#define close posix_close
#define fopen posix_fopen
#define fstat posix_fstat
#define ftruncate posix_ftruncate
#define getcwd posix_getcwd
#define isatty posix_isatty
#define mkdir posix_mkdir
#define open posix_open
#define remove posix_unlink
#define rename posix_rename
#define unlink posix_unlink
#define write posix_write

int access(const char *path, int wanted);
int close(int fd);
int flock(int fd, int operation);
FILE *fopen(const char *path, const char *mode);
int fstat(int fd, struct stat *info);
int fstatat(int folder, const char *name, struct stat *info, int flags);
int ftruncate(int fd, int64_t size);
int futimens(int fd, const struct timespec times[2]);
char *getcwd(char *path, size_t size);
int isatty(int fd);
int mkdir(const char *path, unsigned mode);
int open(const char *path, int flags, ...);
ssize_t preadv(int fd, const struct iovec *parts, int count, int64_t offset);
ssize_t pwrite(int fd, const void *bytes, size_t size, int64_t offset);
ssize_t readlink(const char *path, char *target, size_t size);
char *realpath(const char *path, char *resolved);
int rename(const char *from, const char *to);
int stat(const char *path, struct stat *info);
int unlink(const char *path);
int unlinkat(int folder, const char *name, int flags);
ssize_t write(int fd, const void *bytes, size_t size);

/* ---- Text ---- */

#define basename posix_basename
#define dirname posix_dirname
#define getenv posix_getenv
#define mbstowcs posix_mbstowcs
#define setenv(name, value, replace) _putenv_s(name, value) /* for ASCII */
#define strerror posix_strerror

extern char program_invocation_short_name[64];

char *basename(const char *path);
char *dirname(char *path);
char *getenv(const char *name);
size_t mbstowcs(wchar_t *wide, const char *text, size_t room);
void *memmem(const void *bytes, size_t size, const void *sought, size_t sought_size);
void *reallocarray(void *memory, size_t count, size_t size);
char *stpcpy(char *to, const char *from);
char *strerror(int error);
int wcswidth(const wchar_t *wide, size_t length);

/* Numbers are always read and written as in the C locale, so there is none to choose. */
typedef void *locale_t;
#define LC_ALL_MASK 0
#define LC_GLOBAL_LOCALE NULL
#define strtod_l(text, end, locale) ((void)(locale), strtod(text, end))
locale_t newlocale(int mask, const char *name, locale_t base);
locale_t uselocale(locale_t locale);
void freelocale(locale_t locale);

/* ---- Time ---- */

/* Windows counts a thread's CPU time in steps of 15.6 ms, which is too coarse to be of use. */
#undef CLOCK_THREAD_CPUTIME_ID
#define CLOCK_THREAD_CPUTIME_ID CLOCK_MONOTONIC
#define clock_nanosleep posix_clock_nanosleep

/* Only until a time on CLOCK_MONOTONIC. */
int clock_nanosleep(clockid_t clock, int flags, const struct timespec *until,
                    struct timespec *left);

#endif
