#include "base/paths.h"
#include "tests/support/scratch.h"

#include <criterion/criterion.h>
#include <stdlib.h>

Test(paths, each_game_has_its_own_under_the_xdg_folders)
{
    failure_t failure;
    setenv("HOME", "/home/player", 1);
    setenv("XDG_DATA_HOME", "relative/so/ignored", 1);
    setenv("XDG_CACHE_HOME", "/fast", 1);
    cr_expect_str_eq(scratch_keep(paths_database(NULL, &failure)),
                     "/home/player/.local/share/streamd/default/stats.db");
    cr_expect_str_eq(scratch_keep(paths_cache("arena", &failure)), "/fast/streamd/arena");
}

Test(paths, a_bad_game_or_no_home_is_explained)
{
    failure_t failure;
    cr_expect_null(paths_database("../other", &failure));
    cr_expect(strstr(failure.text, "no slash"));
    unsetenv("HOME");
    unsetenv("XDG_DATA_HOME");
    cr_expect_null(paths_database(NULL, &failure));
    cr_expect(strstr(failure.text, "XDG_DATA_HOME"));
}
