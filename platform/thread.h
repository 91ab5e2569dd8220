/* What the hot path needs to know of the calling thread and its processor, without a call. */
#ifndef STREAMD_PLATFORM_THREAD_H
#define STREAMD_PLATFORM_THREAD_H

#include <stdatomic.h>
#include <stdint.h>

/* Never zero, and no two living threads have the same. A later thread may get a dead one's. */
static inline uintptr_t thread_identity(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

/* The order for a store that must be sequentially consistent, where the thread makes a
 * compare-and-exchange before the loads that matter. On x86 that exchange is a full fence already,
 * and such a store would be a second exchange. */
#ifdef __x86_64__
#define ORDER_BEFORE_EXCHANGE memory_order_relaxed
#else
#define ORDER_BEFORE_EXCHANGE memory_order_seq_cst
#endif

#endif
