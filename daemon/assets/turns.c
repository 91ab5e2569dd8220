#include "daemon/assets/turns.h"

#include "base/clock.h"

#define STUCK_US INT64_C(500000)

void turns_init(turns_t *turns)
{
    uv_mutex_init(&turns->lock);
    uv_cond_init(&turns->changed);
}

void turns_finish(turns_t *turns)
{
    uv_cond_destroy(&turns->changed);
    uv_mutex_destroy(&turns->lock);
}

void turn_begin(turns_t *turns)
{
    uv_mutex_lock(&turns->lock);
    uint64_t number = turns->asked++;
    while (number != turns->begun ||
           (turns->running >= TURNS_AT_ONCE && clock_now_us() - turns->last_begun_us < STUCK_US))
        uv_cond_timedwait(&turns->changed, &turns->lock, STUCK_US * 1000 / 4);
    turns->running++;
    turns->begun++;
    turns->last_begun_us = clock_now_us();
    uv_cond_broadcast(&turns->changed);
    uv_mutex_unlock(&turns->lock);
}

void turn_end(turns_t *turns)
{
    uv_mutex_lock(&turns->lock);
    turns->running--;
    uv_cond_broadcast(&turns->changed);
    uv_mutex_unlock(&turns->lock);
}
