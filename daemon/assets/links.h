/* Watches what lies behind symbolic links. A link's path is resolved a step at a time, and the
 * folder entry of each further link, of the target, or of the first part that is missing, is
 * watched on behalf of a name under a root. An entry that no longer matters stays watched, which
 * costs only a needless report. For one thread. */
#ifndef STREAMD_ASSETS_LINKS_H
#define STREAMD_ASSETS_LINKS_H

#include "base/id_map.h"
#include "daemon/assets/roots/root.h"
#include "platform/file_watch.h"

/* Start from zero. */
typedef struct links {
    id_map_t folders; /* by watch */
    id_map_t entries;
    id_map_t dependents;
} links_t;

/* Does nothing unless `name`, or the root's own path if that is empty, leads through a link. A link
 * to a folder is watched on behalf of the whole root. Returns zero or an errno value. */
int links_follow(links_t *links, os_handle_t queue, root_t *root, const char *name);

/* Watches the file at an absolute path, whether or not it exists or is a link. Its events are
 * visited with that path as the name. */
int links_follow_file(links_t *links, os_handle_t queue, root_t *root, const char *path);

/* Visits the names on which the event bears. `visit` may not call links_follow. */
void links_on_event(links_t *links, const file_event_t *event,
                    void (*visit)(root_t *root, const char *name, file_event_kind_t kind,
                                  void *user),
                    void *user);

bool links_use_watch(const links_t *links, int watch);
void links_clear(links_t *links);

#endif
