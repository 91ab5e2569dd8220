/* The one way in which commands reach the statistics. */
#ifndef STREAMD_STREAMCTL_DATABASE_H
#define STREAMD_STREAMCTL_DATABASE_H

#include "tools/streamctl/command.h"

/* The path of the database that a command should use, which the caller frees; NULL on failure. */
char *database_locate(const invocation_t *call, failure_t *failure);

#endif
