/* Keeps a nearly full heap turning over, so that what is held is moved again and again, in both
 * directions, while any number of threads read it. */
#ifndef STREAMD_TESTS_CHURN_H
#define STREAMD_TESTS_CHURN_H

#include "tests/client/reading.h"

#include <pthread.h>
#include <stdatomic.h>

#define CHURN_FILES 40
#define CHURN_HELD 6

typedef struct churn {
    streamd_client *client;
    size_t sizes[CHURN_FILES];
    streamd_asset assets[CHURN_FILES];
    /* Each word is a handle and its file, in one so that they always go together. */
    _Atomic uint64_t held[CHURN_HELD];
    atomic_bool stopping;
    atomic_uint loads;
    pthread_t thread;
} churn_t;

/* Writes the files for a heap of this size. Their pattern's seed is their number. */
void churn_prepare(churn_t *churn, uint64_t budget);

/* Turns the heap over on a thread, which also flushes. */
void churn_start(churn_t *churn, streamd_client *client);
void churn_stop(churn_t *churn);

/* One of the held assets, whose handle may go stale at any moment. */
streamd_handle churn_pick(churn_t *churn, size_t index, unsigned *file);

/* Reads at random from a held asset, and insists on the right bytes. False if it had just gone. */
bool churn_verify(churn_t *churn, uint64_t *seed);

#endif
