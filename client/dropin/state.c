#include "client/dropin/state.h"

#include "base/clock.h"

drop_in_t drop_in = {.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
                     .buffers_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
                     .waiting = TAILQ_HEAD_INITIALIZER(drop_in.waiting),
                     .pump_wakeup = PTHREAD_COND_INITIALIZER,
                     .reader_wakeup = PTHREAD_COND_INITIALIZER};

void state_lock(void)
{
    real_load();
    pthread_mutex_lock(&drop_in.lock);
}

void state_unlock(void)
{
    pthread_mutex_unlock(&drop_in.lock);
}

void state_lock_buffers(void)
{
    pthread_mutex_lock(&drop_in.buffers_lock);
    state_lock();
}

void state_unlock_buffers(void)
{
    state_unlock();
    pthread_mutex_unlock(&drop_in.buffers_lock);
}

void state_wait(pthread_cond_t *wakeup, int64_t us)
{
    int64_t when = clock_now_us() + us;
    struct timespec until = {.tv_sec = when / 1000000, .tv_nsec = when % 1000000 * 1000};
    if (us < 0)
        pthread_cond_wait(wakeup, &drop_in.lock);
    else
        pthread_cond_clockwait(wakeup, &drop_in.lock, CLOCK_MONOTONIC, &until);
}

device_t *state_device(const ALCdevice *device)
{
    device_t *each;
    LIST_FOREACH (each, &drop_in.devices, link)
        if (each->id == (uintptr_t)device)
            break;
    return each;
}

context_t *state_context(const ALCcontext *context)
{
    context_t *each;
    LIST_FOREACH (each, &drop_in.contexts, link)
        if (each->real == context)
            break;
    return each;
}

context_t *state_current_context(void)
{
    return state_context(real.alcGetCurrentContext());
}

buffer_t *state_buffer(ALuint id)
{
    context_t *context = id ? state_current_context() : NULL;
    return context ? id_map_find(&context->device->buffers, id) : NULL;
}

void state_raise_peak(drop_in_count_t *peak, uint64_t value)
{
    for (uint64_t seen = *peak; seen < value;)
        if (atomic_compare_exchange_weak(peak, &seen, value))
            break;
}
