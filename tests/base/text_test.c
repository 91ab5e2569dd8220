#include "base/text.h"
#include "schema/names.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>

static int64_t parsed(const char *text)
{
    uint64_t bytes;
    return text_parse_size(text, &bytes) ? (int64_t)bytes : -1;
}

Test(text, sizes_are_read_as_people_type_them)
{
    cr_expect_eq(parsed("4579838"), 4579838);
    cr_expect_eq(parsed("64k"), 65536);
    cr_expect_eq(parsed("8 MiB"), 8 << 20);
    cr_expect_eq(parsed("1.5M"), 3 << 19);
    cr_expect_eq(parsed("1,5 MB"), 3 << 19);
    cr_expect_eq(parsed("4G"), 4LL << 30);
}

Test(text, doubtful_sizes_are_refused)
{
    const char *bad[] = {"", "M", "-1", "1.5", "1,024K", "12Q", "1M2", "99999999999999999999G"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        cr_expect_eq(parsed(bad[i]), -1, "%s", bad[i]);
}

Test(text, only_printable_utf8_reaches_the_terminal)
{
    cr_expect_str_eq(scratch_keep(text_for_terminal("tür 音")), "tür 音");
    cr_expect_str_eq(scratch_keep(text_for_terminal("\033[2J\xc2\x9b\xff\xe2")),
                     "\\x1b[2J\\xc2\\x9b\\xff\\xe2");
}

Test(names, ids_are_fnv1a_of_the_folded_name)
{
    cr_expect_eq(name_id("foobar"), 0x85944171f73967e8U);
    cr_expect_eq(name_id("Sound\\Boom.WAV"), name_id("sound/boom.wav"));
}

Test(names, paths_that_leave_the_root_are_refused)
{
    const char *bad[] = {"", "/etc/passwd", "\\x", "C:\\x", "..", "../x", "a\\..\\b", "a/.."};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        cr_expect_not(name_is_valid_asset(bad[i]), "%s", bad[i]);
    cr_expect(name_is_valid_asset("a..b/..c, d.wav"));
}
