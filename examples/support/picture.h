/* Pictures on disk. */
#ifndef STREAMD_EXAMPLES_PICTURE_H
#define STREAMD_EXAMPLES_PICTURE_H

#include "base/message.h"

#include <stdint.h>

/* Writes RGBA pixels, top row first, without their alpha. */
bool picture_save_png(const char *path, const uint8_t *rgba, int width, int height,
                      failure_t *failure);

#endif
