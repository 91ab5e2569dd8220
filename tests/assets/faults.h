/* Stands between the asset library and the kernel, by the linker's --wrap, to count its reads and
 * to make the disk fail or stall. */
#ifndef STREAMD_TESTS_ASSETS_FAULTS_H
#define STREAMD_TESTS_ASSETS_FAULTS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct faults {
    _Atomic uint64_t bytes_read;
    _Atomic int read_error;
    _Atomic bool disk_is_limited;
    _Atomic int64_t disk_room;
    _Atomic bool stall_next_read; /* cleared by the read, which then waits while `stalled` */
    _Atomic bool stalled;
    _Atomic bool out_of_watches;
} faults_t;

extern faults_t faults;

#endif
