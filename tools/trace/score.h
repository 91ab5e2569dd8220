/* The result of running a trace, live or simulated. Start from zero. */
#ifndef STREAMD_TRACE_SCORE_H
#define STREAMD_TRACE_SCORE_H

#include <streamd/streamd.h>

/* The first thing that went wrong for a use. */
typedef enum score_reason {
    SCORE_SLOW,    /* its first bytes were not readable within its latency */
    SCORE_REFUSED, /* there was no room for it */
    SCORE_DRY,     /* it ran out of bytes in mid-play */
    SCORE_MISSING, /* its file is absent or unreadable */
    SCORE_REASON_COUNT
} score_reason_t;

typedef struct score {
    uint64_t uses;
    uint64_t late;
    uint64_t late_low;
    uint64_t late_by_reason[SCORE_REASON_COUNT];
    uint64_t daemon_late; /* by the daemon's own measure, in which rules can change latencies */
    uint64_t budget_bytes;
    uint64_t peak_bytes;
    uint64_t bytes_read;
    uint64_t long_bytes_read; /* the part of bytes_read for sounds over 1 MiB */
    uint64_t moved_bytes;
    const char **missing; /* each name once; the caller owns both the array and the names */
    size_t missing_count;
} score_t;

/* Once for each late use. `level` is its resolved latency class. */
static inline void score_count_late(score_t *score, score_reason_t reason, streamd_latency level)
{
    score->late++;
    score->late_low += level == STREAMD_LATENCY_LOW;
    score->late_by_reason[reason]++;
}

#endif
