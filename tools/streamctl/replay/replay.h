/* Acts out a trace against a live daemon, as the game that it was recorded from would. */
#ifndef STREAMD_STREAMCTL_REPLAY_H
#define STREAMD_STREAMCTL_REPLAY_H

#include "tools/streamctl/replay/plays.h"

/* Fails if the daemon goes away, or if the client has no room for the trace. */
bool replay_run(replay_t *replay, failure_t *failure);

#endif
