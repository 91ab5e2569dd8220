/* As much of Criterion as the suites here use, since it is not packaged for Windows. As there, each
 * test has a process of its own. Unlike there, any failure ends the test. */
#ifndef STREAMD_TESTS_WINDOWS_CRITERION_H
#define STREAMD_TESTS_WINDOWS_CRITERION_H

#include "tests/support/check.h"

typedef struct test {
    const char *suite;
    const char *name; /* NULL for the suite itself */
    void (*run)(void);
    void (*fini)(void);
    bool is_helper; /* a process for a test to start, as `PROGRAM NAME` */
    struct test *next;
} test_t;

void test_add(test_t *test);

#define TEST_ADD(id, ...)                                                                          \
    __attribute__((constructor)) static void add_##id(void)                                        \
    {                                                                                              \
        static test_t test = {__VA_ARGS__};                                                        \
        test_add(&test);                                                                           \
    }

#define TestSuite(group, ...)                                                                      \
    TEST_ADD(group, .suite = #group, __VA_ARGS__)                                                  \
    struct test

#define Test(group, title, ...)                                                                    \
    static void title(void);                                                                       \
    TEST_ADD(title, .suite = #group, .name = #title, .run = title, __VA_ARGS__)                    \
    static void title(void)

#define cr_assert(condition, ...) CHECK(condition)
#define cr_assert_eq(a, b, ...) CHECK((a) == (b))
#define cr_assert_geq(a, b, ...) CHECK((a) >= (b))
#define cr_expect cr_assert
#define cr_expect_eq cr_assert_eq

#endif
