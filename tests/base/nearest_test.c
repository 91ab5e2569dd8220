#include "base/memory.h"
#include "base/nearest.h"

#include <criterion/criterion.h>

static const char *nearest_to(const char *typed)
{
    static const char *const words[] = {"budget", "cache", "cache_device", "device", "simulate"};
    nearest_t nearest = {.typed = typed};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        nearest_offer(&nearest, words[i]);
    return nearest.best ? nearest.best : "";
}

Test(nearest, slips_and_abbreviations_find_their_word)
{
    cr_expect_str_eq(nearest_to("bugdet"), "budget");
    cr_expect_str_eq(nearest_to("CASH"), "cache");
    cr_expect_str_eq(nearest_to("cache-device"), "cache_device");
    cr_expect_str_eq(nearest_to("sim"), "simulate");
}

Test(nearest, a_word_like_none_finds_nothing)
{
    cr_expect_str_empty(nearest_to("xyzzy"));
    cr_expect_str_empty(nearest_to(""));
}
