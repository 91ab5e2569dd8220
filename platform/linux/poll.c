#include "platform/poll.h"

static void on_ready(uv_poll_t *own, int status, int events)
{
    (void)events;
    os_poll_t *poll = (os_poll_t *)own;
    poll->ready(poll, status < 0);
}

bool os_loop_init(uv_loop_t *loop)
{
    return !uv_loop_init(loop);
}

bool os_poll_init(os_poll_t *poll, uv_loop_t *loop, os_handle_t handle)
{
    return !uv_poll_init(loop, &poll->poll, os_handle_native(handle));
}

void os_poll_start(os_poll_t *poll, poll_event_t event, os_poll_callback_t *ready)
{
    poll->ready = ready;
    uv_poll_start(&poll->poll, event == POLL_WRITABLE ? UV_WRITABLE : UV_READABLE, on_ready);
}

void os_poll_stop(os_poll_t *poll)
{
    uv_poll_stop(&poll->poll);
}

void os_poll_close(os_poll_t *poll, uv_close_cb closed)
{
    uv_close((uv_handle_t *)&poll->poll, closed);
}
