/* With no argument, runs each test in a process of its own. With a test's name, runs that one. */
#include "tests/support/process.h"

#include <criterion/criterion.h>
#include <string.h>

static test_t *tests;

void test_add(test_t *test)
{
    test->next = tests;
    tests = test;
}

static int run_here(const char *name)
{
    const test_t *test = tests;
    while (test && !(test->name && !strcmp(test->name, name)))
        test = test->next;
    CHECK(test);
    test->run();
    for (const test_t *suite = tests; suite; suite = suite->next)
        if (suite->fini && !strcmp(suite->suite, test->suite))
            suite->fini();
    return 0;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return run_here(argv[1]);
    int count = 0, failed = 0;
    for (const test_t *test = tests; test; test = test->next) {
        if (!test->name || test->is_helper)
            continue;
        outcome_t outcome = process_run(ARGS(argv[0], test->name));
        if (outcome.status)
            printf("FAILED with %d: %s\n%s%s", outcome.status, test->name, outcome.out,
                   outcome.err);
        count++;
        failed += outcome.status != 0;
    }
    printf("%s: %d of %d tests passed\n", argv[0], count - failed, count);
    return failed || !count;
}
