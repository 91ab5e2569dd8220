/* The fnmatch that Windows gets, against glibc's. */
#include "tests/support/check.h"

#include <criterion/criterion.h>
#include <fnmatch.h>
#include <string.h>

int posix_fnmatch(const char *pattern, const char *name, int flags);

static void draw(char *text, const char *const *pieces, size_t count, uint64_t *seed)
{
    *text = '\0';
    for (uint64_t left = random_below(seed, 7); left; left--)
        text = stpcpy(text, pieces[random_below(seed, count)]);
}

Test(fnmatch, random_rules_match_the_same_names_on_windows)
{
    static const char *const pieces[] = {"a", "b",     "/",    "1",           "-",   "\xc3",
                                         "]", "[",     "!",    "^",           "*",   "*",
                                         "?", "[a-c]", "[!a]", "[[:digit:]]", "[]-]"};
    uint64_t seed = 1;
    int matches = 0;
    for (int i = 0; i < 300000; i++) {
        char rule[80], name[80];
        draw(rule, pieces, sizeof pieces / sizeof *pieces, &seed);
        draw(name, pieces, i % 2 ? 4 : 10, &seed);
        bool expected = !fnmatch(rule, name, 0);
        if (expected == !!posix_fnmatch(rule, name, 0))
            cr_assert_fail("'%s' should %smatch '%s'", rule, expected ? "" : "not ", name);
        matches += expected;
    }
    cr_expect_gt(matches, 5000);
}
