/* A real daemon on the scratch folder "assets", a client, and a terrain. */
#ifndef STREAMD_TESTS_TERRAIN_RIG_H
#define STREAMD_TESTS_TERRAIN_RIG_H

#include "tests/support/daemon.h"
#include "tests/terrain/maps.h"

#include <streamd/terrain.h>

typedef struct rig {
    daemon_t daemon;
    streamd_client *client;
    streamd_terrain *terrain;
    char **withheld;
    size_t withheld_count;
} rig_t;

/* Has a 16 MiB heap. `device` may be NULL, and the folder is "map" unless given. */
rig_t rig_start(const char *device, streamd_terrain_options options);
void rig_stop(rig_t *rig);

/* One frame. */
streamd_status rig_update(const rig_t *rig, const streamd_terrain_view *view);

/* Updates without morphing until nothing is pending, and returns the last status. */
streamd_status rig_settle(const rig_t *rig, streamd_terrain_view view);

/* Updates, with no time passing, until every tile that can arrive has. */
void rig_drain(const rig_t *rig, streamd_terrain_view view);

streamd_terrain_counters rig_counters(const rig_t *rig);

/* Takes away the tiles of a level and all finer ones from the baked scratch folder "assets/map",
 * and gives them back a few at a time in a random order. */
void rig_withhold(rig_t *rig, uint32_t from_level, uint64_t seed);
void rig_hand_back(rig_t *rig, size_t count);

typedef struct camera {
    float eye[3];
    float heading; /* in degrees, from +x toward +z */
    float pitch;   /* in degrees, upward */
    uint32_t width;
    uint32_t height;
} camera_t;

/* 60 degrees high, and a sixtieth of a second after the last. */
streamd_terrain_view camera_view(camera_t camera);

#endif
