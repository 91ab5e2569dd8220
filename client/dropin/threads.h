/* The connection to `streamd --drop-in`, and our three threads in the game. The pump fills pages
 * ahead of the mixer. The reader fetches what the pump cannot get without waiting. The writer
 * stores new sounds, and names contexts. They start with the game's first OpenAL context, so a
 * process that makes no sound has none. */
#ifndef STREAMD_DROPIN_THREADS_H
#define STREAMD_DROPIN_THREADS_H

#include <stdbool.h>

/* Needs the lock. Returns false if this process only forwards its calls. */
bool threads_start(void);

#endif
