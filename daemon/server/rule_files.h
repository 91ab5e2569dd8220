/* Keeps the rules in force, and makes the files that they ask for known to the core before any use.
 */
#ifndef STREAMD_SERVER_RULE_FILES_H
#define STREAMD_SERVER_RULE_FILES_H

#include "base/worker.h"
#include "daemon/assets/assets.h"
#include "daemon/core/core.h"
#include "daemon/server/name_list.h"

/* The owner fills in the first five. */
typedef struct rule_files {
    core_t *core;
    assets_t *assets;
    worker_t *loader;
    void (*reload)(const char *name, void *user); /* a rule has given a sound other channels */
    void *user;
    rule_set_t set;
    bool changed; /* since the files were last listed */

    /* While `listing`, the rest is a loader thread's. */
    bool listing;
    task_t task;
    rule_set_t listed;
    name_list_t found;
} rule_files_t;

/* Puts copies of the `first` rules, and then of the `later` ones, in force. If memory runs out, the
 * earlier rules stay. */
void rule_files_set(rule_files_t *files, const rule_t *first, size_t first_count,
                    const rule_t *later, size_t later_count);

/* Makes a new file known to the core if a rule asks for it. */
void rule_files_offer(rule_files_t *files, const char *name);

/* Hands the core a slice of the files that were found. True if more are waiting. */
bool rule_files_tick(rule_files_t *files);

void rule_files_free(rule_files_t *files);

#endif
