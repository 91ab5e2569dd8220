/* The world's sounds, made from filtered noise: for each zone a wind and a set of footsteps. */
#ifndef STREAMD_WORLD_NOISES_H
#define STREAMD_WORLD_NOISES_H

#include "base/message.h"

#define STEP_VARIATIONS 6
#define STEP_NAME "%s-step%d.wav" /* zone, from 1 */
#define WIND_NAME "%s-wind.wav"

bool noises_write(const char *folder, failure_t *failure);

#endif
