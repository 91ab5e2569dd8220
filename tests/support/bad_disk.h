/* A disk that fails to order. The library bad_disk stands in front of libc, linked into a test or
 * preloaded into a daemon, and obeys the files in the folder that $STREAMD_BAD_DISK names. */
#ifndef STREAMD_TESTS_BAD_DISK_H
#define STREAMD_TESTS_BAD_DISK_H

#define BAD_DISK_VARIABLE "STREAMD_BAD_DISK"

/* While one of these files exists: */
#define BAD_DISK_FULL "full"             /* writes fail with ENOSPC */
#define BAD_DISK_UNREADABLE "unreadable" /* reads fail with EIO */
#define BAD_DISK_HANGING "hanging"       /* reads of assets wait, having made the next file */
#define BAD_DISK_HUNG "hung"

#endif
