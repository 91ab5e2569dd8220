/* The state of this process that a daemon depends on. */
#ifndef STREAMD_PLATFORM_PROCESS_H
#define STREAMD_PLATFORM_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

/* Opens the null device in place of each standard stream that is closed. Otherwise a later file
 * takes its number, and gets what is printed there. Writing to it still fails. */
void process_fill_standard_streams(void);

/* Which limit a refusal with this errno comes from, to follow "raise the limit on". */
const char *process_limit_behind(int error);

#define PROCESS_MOST_TO_OPEN 32

/* Whether it could open `count` more handles now, up to that many. */
bool process_can_open(unsigned count);

/* Resident pages that are neither shared memory nor files. On Windows, the committed ones. */
uint64_t process_private_bytes(void);

/* For a process that is ours: the first has malloc keep little from then on, and the second gives
 * back what it keeps now. */
void process_keep_malloc_small(void);
void process_trim_malloc(void);

#endif
