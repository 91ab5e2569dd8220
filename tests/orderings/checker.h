/* Runs a few threads in every way that C11's memory model allows, so that a load may return an old
 * value as it can on arm64. The code under test is the real code, compiled with instrument.h.
 *
 * The model is RC11 (Lahav and others, "Repairing sequential consistency in C/C++11", 2017). It has
 * no execution in which a load reads a store that follows from that load. What such executions
 * would break, a read that is not ordered before another thread's write, is reported as a data
 * race. */
#ifndef STREAMD_TESTS_ORDERINGS_CHECKER_H
#define STREAMD_TESTS_ORDERINGS_CHECKER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CHECKER_THREADS 4

/* Memory is as the caller has set it up, at the start of each execution and again afterwards. */
typedef struct scenario {
    void (*threads[CHECKER_THREADS])(void);
    void (*afterwards)(void); /* ordered after all of them; may be NULL */
    /* Plain memory that is read while it is written, by design. Each cell counts as a relaxed
     * atomic. Anywhere else that is a data race. */
    void *racy;
    size_t racy_bytes, racy_cell_bytes;
    /* Leaves out executions in which one line of code loads one store more than so many times. */
    unsigned most_spins;
} scenario_t;

/* Gives another order to the atomic operations in `function` whose text has `text` in it. The text
 * is "fence", or "load", "store" or "exchange" and then the object's expression. */
typedef struct weakening {
    const char *function;
    const char *text;
    memory_order order;
} weakening_t;

typedef struct verdict {
    uint64_t executions;
    uint32_t outcomes; /* every bit that an allowed execution passed to checker_reach */
    bool weakened;     /* the weakening matched an operation */
    char *failure; /* NULL, or what went wrong and the steps that led there; lasts till the next */
} verdict_t;

/* Stops at the first failure. `to_weaken` may be NULL. */
verdict_t checker_run(const scenario_t *to_run, const weakening_t *to_weaken);

/* For the scenario's threads. */
#define EXPECT(condition) ((condition) ? (void)0 : checker_fail("expected " #condition))
void checker_fail(const char *what);
void checker_reach(uint32_t outcome);

/* For instrument.h. Outside checker_run these act on memory at once. */
typedef struct site {
    const char *function;
    const char *text;
    memory_order order;
} site_t;

void checker_load(site_t site, const volatile void *object, void *value, size_t bytes);
void checker_store(site_t site, volatile void *object, const void *value, size_t bytes);
void checker_fence(site_t site);

typedef enum exchange {
    EXCHANGE_ALWAYS,
    EXCHANGE_IF_EQUAL, /* to `old` */
    EXCHANGE_ADD
} exchange_t;

/* Leaves the value that it found in `old`. False if it stored nothing. */
bool checker_exchange(site_t site, exchange_t kind, volatile void *object, void *old,
                      const void *value, size_t bytes);

void *checker_copy(void *to, const void *from, size_t bytes);
int checker_compare_words(const void *atomics, const void *words, size_t bytes);

/* From 1 in the scenario's threads. Outside them, that of the first. */
uintptr_t checker_thread(void);

#endif
