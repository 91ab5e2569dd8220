/* Walks a whole core, and tests the invariants of storage/state.h and heap/heap.h. */
#ifndef STREAMD_TESTS_INVARIANTS_H
#define STREAMD_TESTS_INVARIANTS_H

#include "daemon/core/core.h"

bool core_check(const core_t *core);

#endif
