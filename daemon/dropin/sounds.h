/* The launcher's side of the folder of stored sounds. */
#ifndef STREAMD_DROPIN_SOUNDS_H
#define STREAMD_DROPIN_SOUNDS_H

#include <stdbool.h>
#include <stdint.h>

/* Removes abandoned parts, and then the sounds that were used longest ago, until at most `bytes`
 * remain. Returns how many do. No other file is ever removed. */
uint64_t sounds_trim(const char *folder, uint64_t bytes);

/* Lists the sounds as a catalog for streamctl. Sets errno on failure. */
bool sounds_write_catalog(const char *folder, const char *path);

#endif
