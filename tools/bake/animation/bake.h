/* A whole bake, step by step. Everything is made and checked in memory before any file is written,
 * so bad input leaves an earlier bake as it was. */
#ifndef STREAMD_BAKE_ANIMATION_BAKE_H
#define STREAMD_BAKE_ANIMATION_BAKE_H

#include "tools/bake/animation/clips.h"
#include "tools/bake/animation/options.h"

typedef struct bake {
    const animation_options_t *options;
    char *name;
    source_t *sources; /* the files, and then the attachments */
    size_t source_count;
    words_t attachment_names;
    rig_t rig;
    motion_t *motions;
    size_t motion_count;
    size_t motion_capacity;
    size_t root_bone;
    events_t events;

    baked_t baked;
    baked_clip_t *clips; /* one for each row of the clip table */
    size_t clip_count;
    bytes_t character;
    char *character_path;
} bake_t;

/* Free the bake even if this fails. */
bool bake_run(bake_t *bake, const animation_options_t *options, failure_t *failure);
void bake_free(bake_t *bake);

/* Prints what was made. In summary.c. */
void bake_print_summary(const bake_t *bake);

#endif
