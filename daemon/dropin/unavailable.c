/* Takes the place of the launcher where there is no drop-in. */
#include "daemon/dropin/launcher.h"

#include "base/memory.h"
#include "base/paths.h"

char *launcher_game_name(const char *program)
{
    (void)program;
    return text_copy(PATHS_DEFAULT_GAME);
}

launcher_t *launcher_start(settings_t *settings, bool measure, char *const *arguments,
                           failure_t *failure)
{
    (void)settings, (void)measure, (void)arguments;
    failure_set(failure, "--drop-in works only on Linux: here, link the game with libstreamd");
    return NULL;
}

void launcher_game_ended(launcher_t *launcher)
{
    (void)launcher;
}

void launcher_finish(launcher_t *launcher)
{
    (void)launcher;
}
