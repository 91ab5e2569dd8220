/* Footsteps and wind through OpenAL: on the sound card, or else mixed on the loopback device. */
#ifndef STREAMD_WORLD_SPEAKERS_H
#define STREAMD_WORLD_SPEAKERS_H

#include "base/message.h"
#include "examples/world/noises.h"
#include "examples/world/route.h"

#include <AL/alc.h>
#include <streamd/openal.h>

typedef struct speakers {
    ALCdevice *device;
    ALCcontext *context;
    streamd_player *player;
    bool loopback;
    streamd_asset winds[ZONE_COUNT];
    streamd_asset steps[ZONE_COUNT][STEP_VARIATIONS];
    streamd_voice wind;
    float ear[3];
    unsigned footsteps;
    float unmixed_seconds;
    float peak; /* of the loopback's mix */
} speakers_t;

/* Close them whether or not this succeeds. */
bool speakers_open(speakers_t *speakers, streamd_client *client, bool silent, failure_t *failure);
void speakers_close(speakers_t *speakers);

void speakers_play_wind(speakers_t *speakers, int zone);

/* Does nothing for one that is out of earshot. */
void speakers_play_footstep(speakers_t *speakers, int zone, const float position[3]);

void speakers_update(speakers_t *speakers, const float ear[3], const float forward[3],
                     float seconds);

#endif
