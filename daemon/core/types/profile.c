#include "daemon/core/types/profile.h"

#include "base/memory.h"

#include <stdlib.h>

profile_t *profile_copy(const profile_t *profile)
{
    profile_t *copy = NEW(profile_t);
    *copy = *profile;
    copy->assets = NEW_ARRAY(profile_asset_t, profile->asset_count);
    copy->successors = NEW_ARRAY(profile_successor_t, profile->successor_count);
    for (size_t i = 0; i < profile->asset_count; i++) {
        copy->assets[i] = profile->assets[i];
        copy->assets[i].name = text_copy(profile->assets[i].name);
    }
    for (size_t i = 0; i < profile->successor_count; i++) {
        copy->successors[i] = profile->successors[i];
        copy->successors[i].name = text_copy(profile->successors[i].name);
    }
    return copy;
}

void profile_free(profile_t *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < profile->asset_count; i++)
        memory_free(profile->assets[i].name);
    for (size_t i = 0; i < profile->successor_count; i++)
        memory_free(profile->successors[i].name);
    memory_free(profile->assets);
    memory_free(profile->successors);
    memory_free(profile);
}
