/* A game's own functions as a root. They are asked for a name in lower case, then as it was
 * spelled, and then as their list spells it, so they need not ignore case themselves. Any thread.
 */
#ifndef STREAMD_ASSETS_ROOTS_CALLBACKS_H
#define STREAMD_ASSETS_ROOTS_CALLBACKS_H

#include "daemon/assets/roots/root.h"

#include <streamd/embed.h>

/* Copies `callbacks`, which is of our own version, and calls none of them yet. */
root_t *callbacks_create(const streamd_root *callbacks, failure_t *failure);

#endif
