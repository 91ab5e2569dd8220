/* A game's allocator for tests. It counts, fails when told to, and does all that the contract
 * allows: its memory is not zeroed or aligned beyond what was asked, and errno changes. */
#ifndef STREAMD_TESTS_ALLOCATOR_H
#define STREAMD_TESTS_ALLOCATOR_H

#include "tests/support/check.h"

#include <streamd/streamd.h>

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

#define TEST_ALLOCATOR_PREFIX 128

/* Zeroed, it never fails. */
typedef struct test_allocator {
    _Atomic uint64_t calls;
    _Atomic uint64_t first_failure, last_failure; /* numbers of calls, from 1 */
    _Atomic uint64_t failures;
    _Atomic size_t live_blocks, live_bytes;
} test_allocator_t;

typedef struct test_block {
    test_allocator_t *owner;
    void *start;
    size_t bytes;
} test_block_t;

/* Counts a call, and says whether it is one to fail. */
static inline bool test_allocator_refuses(test_allocator_t *allocator)
{
    uint64_t call = ++allocator->calls;
    bool refuses = call >= allocator->first_failure && call <= allocator->last_failure;
    allocator->failures += refuses;
    return refuses;
}

static inline void *test_allocate(void *user, size_t bytes, size_t alignment)
{
    test_allocator_t *allocator = user;
    CHECK(bytes && alignment && alignment <= 128 && !(alignment & (alignment - 1)));
    errno = EDOM;
    if (test_allocator_refuses(allocator))
        return NULL;
    void *start;
    CHECK(!posix_memalign(&start, 128, TEST_ALLOCATOR_PREFIX + alignment + bytes));
    char *memory = (char *)start + TEST_ALLOCATOR_PREFIX + alignment;
    memcpy(memory - sizeof(test_block_t), &(test_block_t){allocator, start, bytes},
           sizeof(test_block_t));
    allocator->live_blocks++;
    allocator->live_bytes += bytes;
    return memset(memory, 0xa5, bytes);
}

static inline void test_free(void *user, void *memory)
{
    test_block_t block;
    CHECK(memory);
    memcpy(&block, (char *)memory - sizeof block, sizeof block);
    CHECK(block.owner == user);
    block.owner->live_blocks--;
    block.owner->live_bytes -= block.bytes;
    free(block.start);
    errno = EDOM;
}

static inline streamd_allocator test_allocator_hooks(test_allocator_t *allocator)
{
    return (streamd_allocator){test_allocate, test_free, allocator};
}

static inline void test_allocator_recover(test_allocator_t *allocator)
{
    allocator->last_failure = 0;
}

/* Fails the `nth` call from now, counting from 1, and with `lasting` every call after it. */
static inline void test_allocator_fail(test_allocator_t *allocator, uint64_t nth, bool lasting)
{
    test_allocator_recover(allocator);
    allocator->first_failure = allocator->calls + nth;
    allocator->last_failure = lasting ? UINT64_MAX : allocator->first_failure;
}

#endif
