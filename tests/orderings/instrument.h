/* Comes first in every file that runs under the checker, and hands it each atomic operation with
 * the order that the source gives. Plain reads and writes reach it through -fsanitize=thread, whose
 * calls the checker answers in place of the sanitizer's library. */
#ifndef STREAMD_TESTS_ORDERINGS_INSTRUMENT_H
#define STREAMD_TESTS_ORDERINGS_INSTRUMENT_H

#include "tests/orderings/checker.h"

#include <string.h>

/* The orders to check are those of a processor that is not x86. */
#pragma push_macro("__x86_64__")
#undef __x86_64__
#define __builtin_thread_pointer checker_thread
#include "platform/thread.h"
#pragma pop_macro("__x86_64__")

#define memcpy checker_copy
#define memcmp checker_compare_words

#undef atomic_load
#undef atomic_load_explicit
#undef atomic_store
#undef atomic_store_explicit
#undef atomic_exchange
#undef atomic_exchange_explicit
#undef atomic_fetch_add
#undef atomic_fetch_add_explicit
#undef atomic_compare_exchange_strong
#undef atomic_compare_exchange_strong_explicit
#undef atomic_thread_fence

#define SITE(text, order) ((site_t){__func__, text, order})
#define PLAIN_TYPE(object) __typeof__((void)0, *(object))
#define POINTER_TO(object, value) (&(PLAIN_TYPE(object)){value})

#define atomic_load_explicit(object, order)                                                        \
    __extension__({                                                                                \
        PLAIN_TYPE(object) loaded_;                                                                \
        checker_load(SITE("load " #object, order), object, &loaded_, sizeof loaded_);              \
        loaded_;                                                                                   \
    })
#define atomic_store_explicit(object, value, order)                                                \
    checker_store(SITE("store " #object, order), object, POINTER_TO(object, value),                \
                  sizeof *(object))
#define atomic_thread_fence(order) checker_fence(SITE("fence", order))

#define EXCHANGE(kind, object, old, value, order)                                                  \
    checker_exchange(SITE("exchange " #object, order), kind, object, old,                          \
                     POINTER_TO(object, value), sizeof *(object))
#define FETCH(kind, object, value, order)                                                          \
    __extension__({                                                                                \
        PLAIN_TYPE(object) fetched_;                                                               \
        EXCHANGE(kind, object, &fetched_, value, order);                                           \
        fetched_;                                                                                  \
    })
#define atomic_exchange_explicit(object, value, order) FETCH(EXCHANGE_ALWAYS, object, value, order)
#define atomic_fetch_add_explicit(object, value, order) FETCH(EXCHANGE_ADD, object, value, order)
#define atomic_compare_exchange_strong(object, old, value)                                         \
    EXCHANGE(EXCHANGE_IF_EQUAL, object, old, value, memory_order_seq_cst)

#define atomic_load(object) atomic_load_explicit(object, memory_order_seq_cst)
#define atomic_store(object, value) atomic_store_explicit(object, value, memory_order_seq_cst)
#define atomic_exchange(object, value) atomic_exchange_explicit(object, value, memory_order_seq_cst)
#define atomic_fetch_add(object, value)                                                            \
    atomic_fetch_add_explicit(object, value, memory_order_seq_cst)

#endif
