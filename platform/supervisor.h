/* What a daemon that owns its process must hear of: requests to stop, and the end of the one game
 * that it may run. For the main thread. */
#ifndef STREAMD_PLATFORM_SUPERVISOR_H
#define STREAMD_PLATFORM_SUPERVISOR_H

#include <stdbool.h>

/* A second Ctrl-C ends the process even if its loop hangs. It leaves this long to save, because a
 * wrapper that passes signals on makes two of one. */
#define SUPERVISOR_LAST_CHANCE_S 1

/* `changed` is called from a signal handler or another thread, whenever either may have come. */
void supervisor_start(void (*changed)(void));

/* The signal of a request to stop that has not been taken yet, or zero. */
int supervisor_take_signal(void);

/* Runs the game with STREAMD_SOCKET set. Returns zero, or an error as in errno. */
int supervisor_run(char *const *arguments, const char *socket);

/* Sets the status that a shell would report. Never waits. */
bool supervisor_game_ended(int *status);

void supervisor_pass_on(int signal);

#endif
