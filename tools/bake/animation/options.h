/* What the user asked `streamd-bake animation` for. */
#ifndef STREAMD_BAKE_ANIMATION_OPTIONS_H
#define STREAMD_BAKE_ANIMATION_OPTIONS_H

#include "base/message.h"
#include "base/nearest.h"

typedef struct words {
    char **items;
    size_t count;
    size_t capacity;
} words_t;

typedef struct animation_options {
    words_t files; /* the model, then files of further clips */
    const char *output;
    const char *name;
    const char *events;
    const char *root; /* a bone, "none", or NULL to find one */
    words_t attach;   /* SOCKET=FILE */
    words_t only;     /* patterns of clips */
    words_t hide;     /* patterns of parts */
    double fps;
    float max_error;     /* percent of the height, or infinity */
    bool automatic_rate; /* the user chose neither of those two */
    float scale;
    unsigned lods;
    unsigned weights;
    unsigned image_size;
    bool json;
} animation_options_t;

void words_add(words_t *words, char *word);

/* Whether the name is one of the words, or matches one as a shell pattern. */
bool words_match(const words_t *patterns, const char *name);

/* Says that what `where` names does not exist, and what was probably meant. */
void fail_unknown(failure_t *failure, const char *where, const char *kind,
                  const nearest_t *nearest);

#endif
