/* Notices that allocations have failed (base/memory.h), and says when to make up for the work that
 * was left out. The wait doubles while they go on failing, so a lasting shortage costs little. */
#ifndef STREAMD_SERVER_SHORTAGE_H
#define STREAMD_SERVER_SHORTAGE_H

#include "base/message.h"

/* The owner fills in the first two. */
typedef struct shortage {
    limited_log_t *log;
    _Atomic uint32_t *published; /* the count of failures, for clients */
    uint64_t failures;
    int64_t wait_us;  /* before the latest retry; zero unless memory is short */
    int64_t due_us;   /* of the next retry, or of the end of the shortage */
    bool wants_retry; /* something has failed since the last */
} shortage_t;

/* Call at the end of each turn. Returns when the next turn is wanted, or INT64_MAX. */
int64_t shortage_tick(shortage_t *shortage, int64_t now_us);

/* True once each time that the work which was left out should be tried again. */
bool shortage_take_retry(shortage_t *shortage, int64_t now_us);

/* Whether several retries in a row have failed, so that nobody should wait for the next. */
bool shortage_is_lasting(const shortage_t *shortage);

#endif
