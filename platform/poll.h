/* Calls back on a libuv loop for as long as a connection, a listener or a wake-up is ready. For the
 * loop's thread. */
#ifndef STREAMD_PLATFORM_POLL_H
#define STREAMD_PLATFORM_POLL_H

#include "platform/handle.h"

#include <uv.h>

typedef enum poll_event {
    POLL_READABLE,
    POLL_WRITABLE
} poll_event_t;

typedef struct os_poll os_poll_t;
typedef void os_poll_callback_t(os_poll_t *poll, bool failed);

struct os_poll {
    union {
        void *data; /* the owner's, and also that of the handle which `closed` is given */
        uv_poll_t poll;
        uv_async_t async;
    };
    os_poll_callback_t *ready;
    /* Only Windows needs the rest. */
    os_handle_t polled;
    poll_event_t event;
    bool watches_peer;
    void *waits[2];
};

/* As uv_loop_init, but leaves the settings of the process as they were. */
bool os_loop_init(uv_loop_t *loop);

/* The handle must stay open until os_poll_close has been called. */
bool os_poll_init(os_poll_t *poll, uv_loop_t *loop, os_handle_t handle);
void os_poll_start(os_poll_t *poll, poll_event_t event, os_poll_callback_t *ready);
void os_poll_stop(os_poll_t *poll);
void os_poll_close(os_poll_t *poll, uv_close_cb closed);

#endif
