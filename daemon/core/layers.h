/* The core is three layers, each of which knows only those before it. */
#ifndef STREAMD_CORE_LAYERS_H
#define STREAMD_CORE_LAYERS_H

#include "daemon/core/planner/state.h"

struct core {
    environment_t env;
    storage_t storage;
    scheduler_t scheduler;
    planner_t planner;
};

#endif
