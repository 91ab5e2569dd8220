#include "daemon/core/planner/trust.h"

#include <math.h>

/* A predictor starts as if it had a record of this many predicted uses. */
#define PRIOR_USES 10.0
/* Past this many, its older record fades. */
#define REMEMBERED_USES 200.0
/* Boxes from a few uses mislead in many games, so place starts with little. */
#define FIRST_PLACE_WEIGHT 0.02

double trust_weight(const trust_t *trust, predictor_t predictor)
{
    double first = predictor == PREDICTOR_PLACE ? FIRST_PLACE_WEIGHT : 1;
    double weight = (trust->explained[predictor] + first * PRIOR_USES) /
                    (trust->predicted[predictor] + PRIOR_USES);
    return weight < 1 ? weight : 1;
}

void trust_note_time(trust_t *trust, const claims_t *claims, double seconds)
{
    for (predictor_t each = 0; each < PREDICTOR_COUNT; each++) {
        trust->predicted[each] += claims->rates[each] * seconds;
        if (trust->predicted[each] > REMEMBERED_USES) {
            trust->explained[each] *= REMEMBERED_USES / trust->predicted[each];
            trust->predicted[each] = REMEMBERED_USES;
        }
    }
}

void trust_note_uses(trust_t *trust, const claims_t *claims, double rate, uint32_t count)
{
    for (predictor_t each = 0; each < PREDICTOR_COUNT; each++)
        if (claims->rates[each] > 0)
            trust->explained[each] +=
                count * fmin(claims->rates[each] * trust_weight(trust, each) / rate, 1);
}
