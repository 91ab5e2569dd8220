/* Writes a scenario's settings, with changes, as a file for --config. */
#ifndef STREAMD_STREAMCTL_TUNING_SETTINGS_FILE_H
#define STREAMD_STREAMCTL_TUNING_SETTINGS_FILE_H

#include "tools/streamctl/scenario.h"
#include "tools/streamctl/tuning/changes.h"

/* An existing file may be replaced only if it is named like a settings file. */
bool settings_file_may_replace(const char *path, failure_t *failure);

/* If the scenario has a settings file, the result is a copy of that with the changes at its end. */
bool settings_file_write(const char *path, const scenario_t *scenario, const changes_t *changes,
                         failure_t *failure);

#endif
