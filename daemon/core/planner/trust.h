/* Each predictor's weight, from how well it has predicted in this run: the uses that it explains,
 * over the uses that it said would come. This is the EM estimate for a mixture of Poisson rates. */
#ifndef STREAMD_CORE_TRUST_H
#define STREAMD_CORE_TRUST_H

#include <stdint.h>

typedef enum predictor {
    PREDICTOR_PLACE,    /* an asset with a small box is used near it */
    PREDICTOR_ANYWHERE, /* such an asset is used all over its context */
    PREDICTOR_ORDER,
    PREDICTOR_SIBLING,
    PREDICTOR_DECLARED,
    PREDICTOR_COUNT
} predictor_t;

/* The uses a second that each predictor gives an asset, before its weight. */
typedef struct claims {
    float rates[PREDICTOR_COUNT];
} claims_t;

/* Start from zero. */
typedef struct trust {
    double predicted[PREDICTOR_COUNT];
    double explained[PREDICTOR_COUNT];
} trust_t;

/* Above zero, and at most one. */
double trust_weight(const trust_t *trust, predictor_t predictor);

/* The claims have stood for so long. */
void trust_note_time(trust_t *trust, const claims_t *claims, double seconds);

/* The asset was used, while all sources together expected it at `rate`. */
void trust_note_uses(trust_t *trust, const claims_t *claims, double rate, uint32_t count);

#endif
