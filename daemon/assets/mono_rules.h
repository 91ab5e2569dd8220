/* Which sounds are mixed down to one channel: a copy of the rules that say so, which loaders ask at
 * every open. Any thread; the lock is held only for a lookup. */
#ifndef STREAMD_ASSETS_MONO_RULES_H
#define STREAMD_ASSETS_MONO_RULES_H

#include "daemon/core/types/vocabulary.h"

#include <pthread.h>

typedef struct mono_rules {
    pthread_mutex_t lock;
    rule_set_t set;
} mono_rules_t;

void mono_rules_init(mono_rules_t *mono);
void mono_rules_finish(mono_rules_t *mono);

/* Copies the rules that set `channels`, and returns whether they differ from those before. If
 * memory runs out, those before stay. One thread at a time. */
bool mono_rules_set(mono_rules_t *mono, const rule_t *rules, size_t count);

bool mono_rules_match(mono_rules_t *mono, const char *name);

#endif
