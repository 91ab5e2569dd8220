/* Takes the place of commands/top.c where there is no curses. */
#include "tools/streamctl/command.h"

int command_top(invocation_t *call)
{
    (void)call;
    failure_t failure;
    failure_set(&failure, "top works only on Linux: here, use 'streamctl status' and 'late'");
    return command_fail(&failure);
}
