/* The shell and streamctl suites check the help and the errors, through the programs. */
#include "base/flags.h"
#include "base/text_builder.h"

#include <criterion/criterion.h>
#include <stdlib.h>

static int note(int key, char *value, flag_state_t *state)
{
    if (key > 0 || key == FLAG_ARGUMENT)
        builder_format(state->input, "%c=%s ", key > 0 ? key : '_', value ? value : "");
    return 0;
}

static void expect_parse(flag_order_t order, const char *expected)
{
    char *argv[] = {"p",   "one",       "-qoA", "--out", "B", "--level",
                    "two", "--level=3", "--",   "-q",    NULL};
    const flag_t options[] = {{"output", 'o', "FILE", 0, ""},
                              {"quiet", 'q', NULL, 0, ""},
                              {"level", 'l', "N", FLAG_VALUE_OPTIONAL, ""},
                              {0}};
    text_builder_t seen = {0};
    flags_parse(&(flag_set_t){.options = options, .parser = note}, 10, argv, order, &seen);
    cr_expect_str_eq(seen.text, expected);
    free(seen.text);
}

Test(flags, other_words_come_in_their_place_or_after_every_flag)
{
    expect_parse(FLAGS_IN_ORDER, "_=one q= o=A o=B l= _=two l=3 _=-q ");
    expect_parse(FLAGS_ANYWHERE, "q= o=A o=B l= l=3 _=one _=two _=-q ");
}
