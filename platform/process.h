/* The state of this process that a daemon depends on. */
#ifndef STREAMD_PLATFORM_PROCESS_H
#define STREAMD_PLATFORM_PROCESS_H

#include <stdbool.h>

/* Opens the null device in place of each standard stream that is closed. Otherwise a later file
 * takes its number, and gets what is printed there. Writing to it still fails. */
void process_fill_standard_streams(void);

/* Which limit a refusal with this errno comes from, to follow "raise the limit on". */
const char *process_limit_behind(int error);

#define PROCESS_MOST_TO_OPEN 32

/* Whether it could open `count` more handles now, up to that many. */
bool process_can_open(unsigned count);

#endif
