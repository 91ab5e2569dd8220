/* Input files, and the paths by which they name each other. */
#ifndef STREAMD_BAKE_ANIMATION_FILES_H
#define STREAMD_BAKE_ANIMATION_FILES_H

#include "base/bytes.h"

#include <jansson.h>

/* Parses the text of the file at `path`, which may begin with a byte-order mark. `flags` are
 * jansson's. */
json_t *file_parse_json(const char *path, const char *text, size_t size, size_t flags,
                        failure_t *failure);

/* The caller frees these. */
char *path_stem(const char *path);
char *path_beside(const char *path, const char *relative);

/* Turns each %NN into its byte, in place. */
void uri_decode(char *uri);

#endif
