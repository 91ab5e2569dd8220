/* Writes baked files so that a running daemon never sees half of one. */
#ifndef STREAMD_BAKE_OUTPUT_H
#define STREAMD_BAKE_OUTPUT_H

#include "base/message.h"

#include <stddef.h>

/* Replaces `path` in one step, creating its folders. On failure the old file is untouched. */
bool output_write(const char *path, const void *bytes, size_t size, failure_t *failure);

/* Creates a folder and its parents. */
bool output_make_folder(const char *folder, failure_t *failure);

#endif
