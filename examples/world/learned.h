/* What the daemon has learned about the zones, as `streamctl stats` tells it. */
#ifndef STREAMD_WORLD_LEARNED_H
#define STREAMD_WORLD_LEARNED_H

#include "base/message.h"
#include "examples/world/route.h"

typedef enum kind {
    KIND_SOUND,
    KIND_CLIP,
    KIND_TILE,
    KIND_COUNT
} kind_t;

typedef struct kind_style {
    const char *in_stats;
    const char *label;
    uint8_t color[4];
} kind_style_t;

extern const kind_style_t kind_styles[KIND_COUNT];

/* Also the overlay's vertex format. */
typedef struct learned_box {
    streamd_box box;
    uint8_t color[4];
} learned_box_t;

typedef struct learned {
    learned_box_t *boxes;
    size_t box_count;
    size_t box_capacity;
    long long uses[KIND_COUNT]; /* over all runs so far */
    long long late[KIND_COUNT];
} learned_t;

/* Replaces what was in `learned`. */
bool learned_read(learned_t *learned, const char *db, failure_t *failure);
void learned_free(learned_t *learned);

#endif
