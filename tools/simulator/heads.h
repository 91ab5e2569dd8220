/* Where each sound would lie in the cache's heads file (schema/heads.h). It never changes once it
 * is made. */
#ifndef STREAMD_SIMULATOR_HEADS_H
#define STREAMD_SIMULATOR_HEADS_H

#include "daemon/core/types/host.h"
#include "tools/simulator/library.h"

typedef struct modelled_heads modelled_heads_t;

/* Files that are not in a catalog are not opened: each takes the room of a stereo sound at 48 kHz.
 */
modelled_heads_t *modelled_heads_create(library_t *library);
void modelled_heads_destroy(modelled_heads_t *heads);

/* As core_host_t's find_head. */
bool modelled_heads_find(const modelled_heads_t *heads, uint64_t asset, variant_t variant,
                         head_record_t *record);

#endif
