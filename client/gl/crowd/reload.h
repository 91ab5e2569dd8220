/* Follows a character's file. A new bake is loaded beside the one that plays, with every clip that
 * is playing, and only then offered: poses of one bake never meet the mesh of another. */
#ifndef STREAMD_CROWD_RELOAD_H
#define STREAMD_CROWD_RELOAD_H

#include "client/gl/crowd/bake.h"

typedef struct reload {
    streamd_asset asset;
    uint64_t content; /* the last one that was read; zero if that is not known */
    int64_t look_at_us;
    streamd_handle handle;
    crowd_bake_t next;
    uint32_t bakes; /* taken so far */
    streamd_status status;
    const char *problem;
} reload_t;

/* True once `next` has taken the pages of `current`, and the caller must put it in its place. */
bool reload_update(reload_t *reload, const crowd_bake_t *current,
                   const streamd_crowd_options *options);
void reload_stop(reload_t *reload, streamd_client *client, account_t *account);

#endif
