/* libuv polls only sockets here. The system's thread pool waits instead, and wakes the loop. */
#include "platform/poll.h"

#include "platform/windows/system.h"

static bool is_ready(const os_poll_t *poll)
{
    object_t *object = object_of(poll->polled);
    return object ? object->is_ready(object, poll->event == POLL_WRITABLE)
                  : WaitForSingleObject(system_handle(poll->polled), 0) != WAIT_TIMEOUT;
}

/* A wait fires once. */
static void arm(os_poll_t *poll)
{
    if (is_ready(poll)) {
        uv_async_send(&poll->async);
        return;
    }
    const object_t *object = object_of(poll->polled);
    SetThreadpoolWait(poll->waits[0], object ? object->changed : system_handle(poll->polled), NULL);
    if (object && object->peer && !poll->watches_peer)
        SetThreadpoolWait(poll->waits[1], object->peer, NULL);
    poll->watches_peer = true;
}

static void CALLBACK on_signalled(PTP_CALLBACK_INSTANCE instance, void *user, PTP_WAIT wait,
                                  TP_WAIT_RESULT result)
{
    (void)instance, (void)wait, (void)result;
    uv_async_send(&((os_poll_t *)user)->async);
}

static void on_woken(uv_async_t *async)
{
    os_poll_t *poll = (os_poll_t *)async;
    if (poll->ready && is_ready(poll))
        poll->ready(poll, false);
    if (poll->ready)
        arm(poll);
}

static void close_waits(os_poll_t *poll)
{
    for (size_t i = 0; i < 2; i++) {
        if (!poll->waits[i])
            continue;
        SetThreadpoolWait(poll->waits[i], NULL, NULL);
        WaitForThreadpoolWaitCallbacks(poll->waits[i], TRUE);
        CloseThreadpoolWait(poll->waits[i]);
    }
}

/* libuv turns off crash dumps, for the process and for any game that it starts. */
bool os_loop_init(uv_loop_t *loop)
{
    UINT mode = GetErrorMode();
    bool made = !uv_loop_init(loop);
    SetErrorMode(mode);
    return made;
}

bool os_poll_init(os_poll_t *poll, uv_loop_t *loop, os_handle_t handle)
{
    *poll = (os_poll_t){.polled = handle,
                        .waits = {CreateThreadpoolWait(on_signalled, poll, NULL),
                                  CreateThreadpoolWait(on_signalled, poll, NULL)}};
    if (poll->waits[0] && poll->waits[1] && !uv_async_init(loop, &poll->async, on_woken))
        return true;
    close_waits(poll);
    errno = ENOMEM;
    return false;
}

void os_poll_start(os_poll_t *poll, poll_event_t event, os_poll_callback_t *ready)
{
    poll->event = event;
    poll->ready = ready;
    arm(poll);
}

void os_poll_stop(os_poll_t *poll)
{
    poll->ready = NULL;
}

void os_poll_close(os_poll_t *poll, uv_close_cb closed)
{
    os_poll_stop(poll);
    close_waits(poll);
    uv_close((uv_handle_t *)&poll->async, closed);
}
