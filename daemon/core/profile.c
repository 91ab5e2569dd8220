#include "daemon/core/profile.h"

#include <stdlib.h>

void profile_free(profile_t *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < profile->asset_count; i++)
        free(profile->assets[i].name);
    for (size_t i = 0; i < profile->successor_count; i++)
        free(profile->successors[i].name);
    free(profile->assets);
    free(profile->successors);
    free(profile);
}
