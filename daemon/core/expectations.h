/* What is expected of an asset without statistics: from a designer's rule, or because a sibling of
 * its variation set (step1, step2, ...) has been heard. */
#ifndef STREAMD_CORE_EXPECTATIONS_H
#define STREAMD_CORE_EXPECTATIONS_H

#include "daemon/core/model.h"

void expect_apply_rules(core_t *core, asset_t *asset);

/* Guesses the names next to a low-latency sound's. Each that turns out to exist is passed in again,
 * so a whole set is found without a listing of the files. */
void expect_siblings(core_t *core, asset_t *asset);

#endif
