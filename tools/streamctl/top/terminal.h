/* Keeps a view up to date on the terminal, through ncurses. */
#ifndef STREAMD_STREAMCTL_TOP_TERMINAL_H
#define STREAMD_STREAMCTL_TOP_TERMINAL_H

#include "tools/streamctl/command.h"

/* Returns when the user quits. False if the terminal cannot show it. */
bool terminal_run(const invocation_t *call, int interval_ms, failure_t *failure);

#endif
