/* `streamd --drop-in -- GAME`: makes the stored sounds a root, chooses a budget, and sets the
 * environment in which the game loads our library in place of OpenAL. For the main thread, and
 * launcher_start must come before any other thread does. */
#ifndef STREAMD_DROPIN_LAUNCHER_H
#define STREAMD_DROPIN_LAUNCHER_H

#include "daemon/settings/settings.h"

typedef struct launcher launcher_t;

/* The name under which a program's sounds and statistics are kept. The caller frees it. */
char *launcher_game_name(const char *program);

/* Completes `settings`, in which a budget of zero asks for one to be chosen. They and `arguments`,
 * streamd's own command line, must outlive the launcher. */
launcher_t *launcher_start(settings_t *settings, bool measure, char *const *arguments,
                           failure_t *failure);

/* Call it when the game has ended and the server still has its memory. `launcher` may be NULL. */
void launcher_game_ended(launcher_t *launcher);

/* Call it once the server has stopped. If the game has ended, prints the summary and saves what the
 * next run chooses its budget from. `launcher` may be NULL. */
void launcher_finish(launcher_t *launcher);

#endif
