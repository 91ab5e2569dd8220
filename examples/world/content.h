/* Everything that the world streams, generated or baked into one folder. */
#ifndef STREAMD_WORLD_CONTENT_H
#define STREAMD_WORLD_CONTENT_H

#include "base/message.h"

#define TERRAIN_FOLDER "terrain"

typedef struct content {
    char *folder;
    const char *character; /* its asset's name */
    uint32_t pose_bytes;   /* that its clips need on the GPU; zero if unknown */
} content_t;

/* `heightmap` and `model` may be NULL. Pass `folder` to temporary_folder_remove whether or not this
 * succeeds. */
bool content_make(content_t *content, const char *heightmap, const char *model, failure_t *failure);

#endif
