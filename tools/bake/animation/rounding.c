#include "tools/bake/animation/rounding.h"

#include "schema/clip.h"

/* Each of a row's four numbers goes to its nearest half float, or to the one on its other side. */
#define CHOICES 16
#define CHOICES_OF_FACTORS 8
#define GOAL 0.0009F /* of the height */
#define POLISH_ROUNDS 6

static float round_number(float value, bool other_side)
{
    uint16_t half = half_from_float(value);
    float nearest = fabsf(half_to_float(half));
    if (other_side)
        half = (uint16_t)(half + (nearest < fabsf(value)) - (nearest > fabsf(value)));
    return half_to_float(half);
}

/* The translation makes up for the factors in the middle of the box. Returns the worst error in
 * that box. */
static float round_row(mat4 exact, vec3 box[2], int row, unsigned choice, mat4 rounded)
{
    float shift = exact[3][row];
    float error = 0;
    for (int i = 0; i < 3; i++) {
        rounded[i][row] = round_number(exact[i][row], choice >> i & 1);
        float lost = exact[i][row] - rounded[i][row];
        shift += lost * (box[0][i] + box[1][i]) / 2;
        error += fabsf(lost) * (box[1][i] - box[0][i]) / 2;
    }
    rounded[3][row] = round_number(shift, choice >> 3);
    return error + fabsf(shift - rounded[3][row]);
}

static void round_bone(mat4 exact, vec3 box[2], mat4 rounded)
{
    glm_mat4_identity(rounded);
    for (int row = 0; row < 3; row++) {
        unsigned best = 0;
        float least = INFINITY;
        for (unsigned choice = 0; choice < CHOICES_OF_FACTORS; choice++) {
            float error = round_row(exact, box, row, choice, rounded);
            best = error < least ? choice : best;
            least = fminf(least, error);
        }
        round_row(exact, box, row, best, rounded);
    }
}

/* Judged by the vertices themselves, where the errors of neighbouring bones can cancel. */
static void polish_bone(probes_t *probes, size_t bone, mat4 *exact, mat4 *rounded,
                        deviation_t *best)
{
    for (unsigned i = 0; i < 3 * CHOICES; i++) {
        mat4 kept;
        glm_mat4_copy(rounded[bone], kept);
        round_row(exact[bone], probes->boxes[bone], (int)(i / CHOICES), i % CHOICES, rounded[bone]);
        bool differs = false;
        for (int column = 0; column < 4; column++)
            differs |= !glm_vec4_eqv(kept[column], rounded[bone][column]);
        deviation_t tried = differs ? probes_error(probes, rounded, exact) : *best;
        if (tried.penalty < best->penalty)
            *best = tried;
        else
            glm_mat4_copy(kept, rounded[bone]);
    }
}

float round_frame(probes_t *probes, mat4 *exact, mat4 *rounded)
{
    for (size_t bone = 0; bone < probes->bones; bone++)
        round_bone(exact[bone], probes->boxes[bone], rounded[bone]);

    /* Polishing is slow and gains a fraction, so it is spent only where that can meet the goal. */
    float goal = GOAL * probes->baked->header.extent[1];
    deviation_t deviation = probes_error(probes, rounded, exact);
    double before = INFINITY;
    for (int round = 0; round < POLISH_ROUNDS && deviation.worst > goal &&
                        deviation.worst < 1.5F * goal && deviation.penalty < before;
         round++) {
        const character_vertex_t *point = deviation.worst_point;
        before = deviation.penalty;
        for (int i = 0; i < 4 && point->weights[i]; i++)
            polish_bone(probes, point->bones[i], exact, rounded, &deviation);
    }
    return deviation.worst;
}
