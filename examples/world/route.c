#include "examples/world/route.h"

#include <math.h>

#define METRES_PER_RADIAN 70

const zone_t zones[ZONE_COUNT] = {
    {"meadow", 0.08F, GAIT_WALK},
    {"scree", 0.7F, GAIT_RUN},
    {"heath", 0.25F, GAIT_WALK},
    {"pass", 0.45F, GAIT_CHEER},
};

route_t route_across(const streamd_box *map, float length)
{
    length = fminf(length, 0.7F * (map->max[0] - map->min[0]));
    return (route_t){.start = (map->min[0] + map->max[0] - length) / 2,
                     .length = length,
                     .middle = (map->min[2] + map->max[2]) / 2,
                     .swing = fminf(25, (map->max[2] - map->min[2]) / 4)};
}

float route_z(const route_t *route, float x)
{
    return route->middle + route->swing * sinf((x - route->start) / METRES_PER_RADIAN);
}

float route_heading(const route_t *route, float x)
{
    return atan2f(2, route_z(route, x + 1) - route_z(route, x - 1));
}

int route_zone(const route_t *route, float x)
{
    return (int)fminf(fmaxf((x - route->start) / route->length * ZONE_COUNT, 0), ZONE_COUNT - 1);
}
