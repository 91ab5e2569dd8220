/* A descriptor is the C library's, or else yielding: that kind keeps only a path and the file's
 * number, and opens the file for the length of each call. Windows cannot rename one file over
 * another that anyone has open, and that is how many editors save. */
#ifndef STREAMD_PLATFORM_WINDOWS_DESCRIPTORS_H
#define STREAMD_PLATFORM_WINDOWS_DESCRIPTORS_H

#include "platform/windows/system.h"

#define MAX_DESCRIPTORS 2048 /* of each kind */

/* The file's handle, to give back soon. NULL on failure: errno is ENOENT if another file has taken
 * its place. */
HANDLE descriptor_borrow(int fd, DWORD access);
void descriptor_return(int fd, HANDLE handle);

/* Of an entry in the folder that a yielding descriptor stands for. */
bool descriptor_join(int folder, const char *name, char path[PATH_MAX]);

bool stat_handle(HANDLE handle, struct stat *info);

#endif
