#include "client/gl/terrain/plan.h"

#include "client/gl/common/frustum.h"

#include <math.h>

/* Points along the expected motion at which the look-ahead tests a patch. */
#define AHEAD_STEPS 3

typedef struct planner {
    pool_t *pool;
    const float *matrix;
    const float *eye;
    const float *ahead;
    frustum_t frustum;
    bool full_detail;
    float depth_per_step;     /* beyond this depth, an error of one step is small enough */
    float depth_per_distance; /* in a corner of the screen; zero without perspective */
} planner_t;

static float row_length(const float *matrix, int row)
{
    return hypotf(hypotf(matrix[row], matrix[4 + row]), matrix[8 + row]);
}

static float smaller(float a, float b)
{
    return a < b ? a : b;
}

static float larger(float a, float b)
{
    return a > b ? a : b;
}

static inline float distance_to_box(const float point[3], const streamd_box *box)
{
    float squared = 0;
    for (int axis = 0; axis < 3; axis++) {
        float gap = larger(box->min[axis], smaller(point[axis], box->max[axis])) - point[axis];
        squared += gap * gap;
    }
    return sqrtf(squared);
}

static float least_depth(const float *matrix, const streamd_box *box)
{
    float depth = matrix[15];
    for (int axis = 0; axis < 3; axis++) {
        float rate = matrix[4 * axis + 3];
        depth += rate * (rate > 0 ? box->min[axis] : box->max[axis]);
    }
    return depth;
}

/* Less one patch's width, since a split also forces that of its neighbours' parents. */
static float distance_soon(const planner_t *planner, const streamd_box *box)
{
    float least = INFINITY;
    for (int step = 0; step <= AHEAD_STEPS; step++) {
        float point[3];
        for (int axis = 0; axis < 3; axis++)
            point[axis] = planner->eye[axis] + planner->ahead[axis] * (float)step / AHEAD_STEPS;
        least = smaller(distance_to_box(point, box), least);
    }
    return least - (box->max[0] - box->min[0]);
}

static void wish_for(const pool_t *pool, link_t *link, wish_t wish, float urgency)
{
    if (wish > link->wish || (wish == link->wish && urgency > link->urgency)) {
        link->wish = wish;
        link->urgency = urgency;
    }
    if (link->tile && wish == WISH_NOW)
        link->tile->wished_at = pool->updates;
}

/* Marks a patch to be split, and with it all that must be split first. */
static void mark_split(pool_t *pool, tile_t *near, place_t patch, float urgency)
{
    if (!pool_has_patch(pool, patch))
        return;
    tile_t *tile = pool_nearest_tile(near, patch);
    uint32_t up = tile->place.level - patch.level;
    patch = (place_t){tile->place.level, patch.x >> up, patch.z >> up};
    if (tile->to_split & patch_bit(patch))
        return;
    tile->to_split |= patch_bit(patch);
    wish_for(pool, &tile->children[patch_quadrant(patch)], WISH_NOW, urgency);
    for (unsigned which = 0; which < 4; which++)
        mark_split(pool, tile, patch_nearby_parent(patch, which), urgency);
}

/* What the ancestors leave open: below a patch that stays whole nothing is split, and below one
 * whose children are not wished for now, nothing else is. */
typedef struct outlook {
    bool split;
    wish_t wish;
} outlook_t;

static outlook_t judge(const planner_t *planner, const streamd_box *box, float safe_depth,
                       outlook_t above, float *urgency)
{
    float depth = distance_to_box(planner->eye, box) * planner->depth_per_distance;
    bool in_view = above.split && depth < safe_depth &&
                   frustum_sees_box(&planner->frustum, box->min, box->max);
    if (planner->depth_per_distance == 0)
        depth = in_view ? planner->matrix[15] : INFINITY;
    *urgency = safe_depth / larger(depth, 1e-6F);

    if (above.wish == WISH_NOW && depth < safe_depth)
        return (outlook_t){
            above.split && (!in_view || least_depth(planner->matrix, box) < safe_depth), WISH_NOW};
    bool soon = planner->ahead && planner->depth_per_distance > 0 && safe_depth > 0 &&
                distance_soon(planner, box) * planner->depth_per_distance < safe_depth;
    return (outlook_t){false, soon ? WISH_SOON : WISH_NONE};
}

static void visit(const planner_t *planner, tile_t *tile, place_t patch, outlook_t outlook)
{
    pool_t *pool = planner->pool;
    if (patch.level == 0 || !pool_has_patch(pool, patch))
        return;
    float urgency = (float)patch.level;
    if (!planner->full_detail) {
        streamd_box box = pool_patch_box(pool, tile, patch);
        float safe_depth = (float)patch_bounds(tile, patch)->error * planner->depth_per_step;
        outlook = judge(planner, &box, safe_depth, outlook, &urgency);
    }
    if (outlook.wish == WISH_NONE)
        return;

    link_t *link = &tile->children[patch_quadrant(patch)];
    wish_for(pool, link, outlook.wish, urgency);
    if (outlook.split)
        mark_split(pool, tile, patch, urgency);
    for (unsigned quadrant = 0; link->tile && patch.level > 1 && quadrant < 4; quadrant++)
        visit(planner, link->tile, place_child(patch, quadrant), outlook);
}

/* The most pixels that a point anywhere on the screen moves by rising one unit, times its depth. */
static float pixels_per_unit(const streamd_terrain_view *view)
{
    const float *up = &view->view_projection[4];
    return hypotf((fabsf(up[0]) + fabsf(up[3])) * (float)view->width,
                  (fabsf(up[1]) + fabsf(up[3])) * (float)view->height) /
           2;
}

void plan_detail(pool_t *pool, const streamd_terrain_view *view, float pixel_error,
                 const float ahead[3])
{
    pool->updates++;
    FOR_EACH_TILE (tile, pool) {
        tile->to_split = 0;
        for (unsigned quadrant = 0; quadrant < 4; quadrant++)
            tile->children[quadrant].wish = WISH_NONE;
    }
    wish_for(pool, &pool->root, WISH_NOW, INFINITY);
    if (!pool->root.tile)
        return;

    const float *matrix = view->view_projection;
    float forward = row_length(matrix, 3);
    float corner = hypotf(forward / row_length(matrix, 0), forward / row_length(matrix, 1));
    planner_t planner = {
        .pool = pool,
        .matrix = matrix,
        .eye = view->eye,
        .ahead = ahead,
        .frustum = frustum_from_matrix(matrix),
        .full_detail = pixel_error < 0,
        .depth_per_step = pool->map.height_step * pixels_per_unit(view) / pixel_error,
        .depth_per_distance = forward / hypotf(corner, 1),
    };
    visit(&planner, pool->root.tile, pool_top(pool), (outlook_t){true, WISH_NOW});
}
