/* A generated character, so that nothing need be downloaded: 1.8 m tall, facing +Z, with a skinned
 * "body" and a rigid "helmet" and "sword". Its clips are "Idle", "Walk", "Run", "Wave" and "Cheer".
 * Walk and Run have root motion, and a "footstep" event for each foot. A layer on "chest" moves the
 * upper body. */
#ifndef STREAMD_EXAMPLES_FIGURE_H
#define STREAMD_EXAMPLES_FIGURE_H

#include "base/message.h"

/* Writes figure.glb and figure.events.json. `footstep_sound` is an asset's name, or NULL. */
bool figure_write(const char *folder, const char *footstep_sound, failure_t *failure);

/* Also bakes them there, with streamd-bake, as FIGURE_CHARACTER. */
bool figure_bake(const char *folder, const char *footstep_sound, failure_t *failure);

#define FIGURE_CHARACTER "figure.character"

#endif
