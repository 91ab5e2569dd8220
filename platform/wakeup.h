/* A wake-up is a handle that one thread or process signals and another waits on, by polling it for
 * input. Signals that come before it is cleared count as one. */
#ifndef STREAMD_PLATFORM_WAKEUP_H
#define STREAMD_PLATFORM_WAKEUP_H

#include "platform/handle.h"

/* None on failure. */
os_handle_t wakeup_create(void);

/* Never waits, so a real-time thread may call it. */
void wakeup_signal(os_handle_t wakeup);

/* Never waits, even on a handle from a process that is not trusted. False if the handle turns out
 * not to be a wake-up. */
bool wakeup_clear(os_handle_t wakeup);

#endif
