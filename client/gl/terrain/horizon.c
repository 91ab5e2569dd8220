#include "client/gl/terrain/horizon.h"

#include <string.h>

/* The upright screen is this much wider than the camera's, which covers a pitch of 36 degrees. */
#define WIDENING 1.25F

/* A triangle thinner than this, about 0.05 pixels at 1080p, may be turned over by the rasteriser's
 * rounding, and then leaves a crack if it is not drawn. */
#define EDGE_ON_SLOPE 5e-5F

static float smaller(float a, float b)
{
    return a < b ? a : b;
}

static float larger(float a, float b)
{
    return a > b ? a : b;
}

bool horizon_clear(horizon_t *horizon, const float eye[3], const float view_projection[16])
{
    const float *m = view_projection;
    float level = hypotf(m[3], m[11]), forward = hypotf(level, m[7]);
    if (!(level > forward / 100))
        return false;
    float half_width = WIDENING * forward / hypotf(hypotf(m[0], m[4]), m[8]);
    memcpy(horizon->eye, eye, sizeof horizon->eye);
    horizon->forward[0] = m[3] / level;
    horizon->forward[1] = m[11] / level;
    horizon->sideways[0] = -horizon->forward[1] * HORIZON_COLUMNS / 2 / half_width;
    horizon->sideways[1] = horizon->forward[0] * HORIZON_COLUMNS / 2 / half_width;
    for (int column = 0; column < HORIZON_COLUMNS; column++)
        horizon->slopes[column] = -INFINITY;
    return true;
}

/* Beside the screen, all is one column on each side: -1 and HORIZON_COLUMNS. */
static int column_of(sight_t point)
{
    return (int)smaller(larger(point.column + 1, 0), HORIZON_COLUMNS + 1) - 1;
}

/* A line that crosses a column from side to side hides all below its lowest point there. */
void horizon_raise(horizon_t *horizon, const sight_t *points, size_t count, size_t stride)
{
    int entered = -1; /* the border that the line last crossed, if any */
    float lowest = 0; /* since then */
    for (size_t i = 1; i < count; i++) {
        sight_t from = points[(i - 1) * stride], to = points[i * stride];
        if (from.slope == INFINITY || to.slope == INFINITY) {
            entered = -1;
            continue;
        }
        int column = column_of(from), last = column_of(to), step = last > column ? 1 : -1;
        float rate = column != last ? (to.slope - from.slope) / (to.column - from.column) : 0;
        for (; column != last; column += step) {
            int border = column + (step > 0);
            float slope = from.slope + rate * ((float)border - from.column);
            if (entered >= 0 && entered != border)
                horizon->slopes[column] = larger(horizon->slopes[column], smaller(lowest, slope));
            entered = border;
            lowest = slope;
        }
        lowest = smaller(lowest, to.slope);
    }
}

/* Whether the horizon is above the highest of four points, in every column between them. */
static bool hides_bounds(const horizon_t *horizon, sight_t a, sight_t b, sight_t c, sight_t d)
{
    float top = larger(larger(a.slope, b.slope), larger(c.slope, d.slope));
    float left = smaller(smaller(a.column, b.column), smaller(c.column, d.column));
    float right = larger(larger(a.column, b.column), larger(c.column, d.column));
    if (!(left >= 0 && right < HORIZON_COLUMNS))
        return false;
    for (int column = (int)left; column <= (int)right; column++)
        if (!(horizon->slopes[column] > top))
            return false;
    return true;
}

static bool hides_line(const horizon_t *horizon, sight_t a, sight_t b)
{
    sight_t left = a.column < b.column ? a : b, right = a.column < b.column ? b : a;
    if (!(left.column >= 0 && right.column < HORIZON_COLUMNS))
        return false;
    int column = (int)left.column, last = (int)right.column;
    if (!(horizon->slopes[column] > left.slope && horizon->slopes[last] > right.slope))
        return false;
    float rate = column < last ? (right.slope - left.slope) / (right.column - left.column) : 0;
    for (; column < last; column++) {
        float slope = left.slope + rate * ((float)column + 1 - left.column);
        if (!(smaller(horizon->slopes[column], horizon->slopes[column + 1]) > slope))
            return false;
    }
    return true;
}

/* From above the ground, a triangle that faces away is behind one that does not. */
static bool faces_away(sight_t a, sight_t b, sight_t c)
{
    float to_b = b.column - a.column, to_c = c.column - a.column;
    float area = to_b * (c.slope - a.slope) - to_c * (b.slope - a.slope);
    return area > EDGE_ON_SLOPE * (fabsf(to_b) + fabsf(to_c)) && area < INFINITY;
}

static bool hides_triangle(const horizon_t *horizon, sight_t a, sight_t b, sight_t c)
{
    return faces_away(a, b, c) ||
           (hides_line(horizon, a, b) && hides_line(horizon, b, c) && hides_line(horizon, c, a));
}

bool horizon_hides_cell(const horizon_t *horizon, sight_t a, sight_t b, sight_t c, sight_t d)
{
    return hides_bounds(horizon, a, b, c, d) ||
           (hides_triangle(horizon, a, b, d) && hides_triangle(horizon, a, d, c));
}

bool horizon_hides_box(const horizon_t *horizon, const streamd_box *box)
{
    float top = box->max[1] - horizon->eye[1];
    float left = box->min[0] - horizon->eye[0], right = box->max[0] - horizon->eye[0];
    float back = box->min[2] - horizon->eye[2], front = box->max[2] - horizon->eye[2];
    return hides_bounds(
        horizon, horizon_sight(horizon, left, top, back), horizon_sight(horizon, right, top, back),
        horizon_sight(horizon, left, top, front), horizon_sight(horizon, right, top, front));
}
