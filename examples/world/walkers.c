#include "examples/world/walkers.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#define HEIGHT_METRES 1.8F
#define SIGHT_METRES 140
#define BREADTH_METRES 26

static const struct {
    const char *patterns[2];
    float speed;
} gaits[GAIT_COUNT] = {
    [GAIT_WALK] = {{"walk?(ing)?(_a|_loop)", "*walk*"}, 1.4F},
    [GAIT_RUN] = {{"run?(ning)?(_a|_loop)", "*@(run|jog)*"}, 3.5F},
    [GAIT_CHEER] = {{"*cheer*", "*@(wave|dance|idle)*"}, 0},
};

int walkers_find_clip(const streamd_character *character, gait_t gait)
{
    streamd_character_clip clip = {0};
    for (int choice = 0; choice < 2; choice++)
        for (int i = 0; streamd_character_get_clip(character, i, &clip) == STREAMD_OK; i++)
            if (fnmatch(gaits[gait].patterns[choice], clip.name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
                return i;
    return 0;
}

static float chance(walkers_t *walkers)
{
    return (float)erand48(walkers->random);
}

walkers_t walkers_line_up(streamd_crowd *crowd, const route_t *route, unsigned count)
{
    const streamd_character *character = streamd_crowd_character(crowd);
    streamd_character_info info = {0};
    streamd_character_get_info(character, &info);
    walkers_t walkers = {.crowd = crowd,
                         .all = NEW_ARRAY(walker_t, count),
                         .count = count,
                         .scale = HEIGHT_METRES / info.extent[1]};
    for (gait_t gait = 0; gait < GAIT_COUNT; gait++) {
        streamd_character_clip clip = {0};
        walkers.clips[gait] = walkers_find_clip(character, gait);
        streamd_character_get_clip(character, walkers.clips[gait], &clip);
        bool travels = hypotf(clip.travel[0], clip.travel[2]) * walkers.scale > 0.1F;
        walkers.push[gait] = travels ? 0 : gaits[gait].speed;
    }
    for (unsigned i = 0; i < count; i++) {
        walker_t *walker = &walkers.all[i];
        walker->x = route->start + (route->length + SIGHT_METRES / 2.0F) * chance(&walkers);
        walker->aside = BREADTH_METRES * (chance(&walkers) - 0.5F);
        walker->oncoming = walker->aside < BREADTH_METRES / 6.0F;
        walker->gait = i % 2 ? zones[route_zone(route, walker->x)].gait : GAIT_WALK;
    }
    return walkers;
}

void walkers_free(walkers_t *walkers)
{
    free(walkers->all);
}

/* False off the map. */
static bool find_footing(const walkers_t *walkers, const walker_t *walker, const route_t *route,
                         const streamd_terrain *terrain, streamd_placement *placement)
{
    *placement = (streamd_placement){
        .position = {walker->x, 0, route_z(route, walker->x) + walker->aside},
        .heading = route_heading(route, walker->x) + (walker->oncoming ? (float)M_PI : 0),
        .scale = walkers->scale};
    float *at = placement->position;
    return streamd_terrain_height(terrain, at[0], at[2], &at[1], NULL) == STREAMD_OK;
}

/* A clip's box is learned from where it starts to play, so the walker must stand there first. */
static void set_off(walkers_t *walkers, walker_t *walker, const route_t *route,
                    const streamd_terrain *terrain)
{
    static const float tints[][4] = {{1, 0.4F, 0.35F, 1}, {0.5F, 0.7F, 1, 1}, {1, 0.9F, 0.45F, 1}};
    streamd_placement placement;
    if (!find_footing(walkers, walker, route, terrain, &placement))
        return;
    streamd_crowd_add(walkers->crowd, &placement, &walker->member);
    streamd_crowd_tint(walkers->crowd, walker->member, tints[nrand48(walkers->random) % 3]);
    streamd_crowd_play(walkers->crowd, walker->member,
                       &(streamd_clip_play){.clip = walkers->clips[walker->gait],
                                            .speed = 0.9F + 0.2F * chance(walkers),
                                            .start = chance(walkers),
                                            .latency = STREAMD_LATENCY_MED});
}

static void keep_on_route(const walkers_t *walkers, walker_t *walker, const route_t *route,
                          const streamd_terrain *terrain, float seconds)
{
    streamd_member_state state = {0};
    streamd_crowd_get_state(walkers->crowd, walker->member, &state);
    walker->x = state.position[0] + sinf(state.heading) * walkers->push[walker->gait] * seconds;

    streamd_placement placement;
    if (find_footing(walkers, walker, route, terrain, &placement))
        streamd_crowd_place(walkers->crowd, walker->member, &placement);
    else
        walker->x = -INFINITY;
}

void walkers_update(walkers_t *walkers, const route_t *route, const streamd_terrain *terrain,
                    float camera_x, float seconds)
{
    streamd_crowd_update(walkers->crowd, seconds);
    for (walker_t *walker = walkers->all; walker < walkers->all + walkers->count; walker++) {
        if (!walker->member.id && fabsf(walker->x - camera_x) < SIGHT_METRES)
            set_off(walkers, walker, route, terrain);
        if (walker->member.id)
            keep_on_route(walkers, walker, route, terrain, seconds);
        if (walker->member.id && walker->x < camera_x - SIGHT_METRES) {
            streamd_crowd_remove(walkers->crowd, walker->member);
            walker->member.id = 0;
        }
    }
}
