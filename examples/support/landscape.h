/* Generated mountains of any size. Taken as metres on cells of 68 by 93 m, they are about as rough
 * as the Pyrenees at every scale. The ground is the same whatever the size asked for. */
#ifndef STREAMD_EXAMPLES_LANDSCAPE_H
#define STREAMD_EXAMPLES_LANDSCAPE_H

#include "base/message.h"

#include <stdint.h>

void landscape_row(uint32_t z, uint32_t width, float *heights);

/* Little-endian 16-bit samples, `per_metre` (at most 16) to the metre. */
bool landscape_write_raw(const char *path, uint32_t width, uint32_t height, float per_metre,
                         failure_t *failure);

#endif
