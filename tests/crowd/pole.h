/* The smallest character, for tests to give odd clips and weights: an upright triangle 2 units tall
 * that faces +Z. Node 0 is the scene, node 1 the mesh, and joint i is node POLE_ROOT + i. Joint 0,
 * "root", carries the others, "joint1" to "joint5"; all rest at the origin. The base of the
 * triangle follows the root, and its tip the weights that the test gives. */
#ifndef STREAMD_TESTS_CROWD_POLE_H
#define STREAMD_TESTS_CROWD_POLE_H

#include "examples/support/gltf_writer.h"

#define POLE_ROOT 2
#define POLE_JOINTS 6

/* NULL puts the tip on joint 1 alone. */
gltf_writer_t pole_begin(const float tip_weights[POLE_JOINTS]);

/* Adds a curve that moves a joint along X, from 0 at `start` to `distance` at `end`. */
void pole_slide(gltf_writer_t *pole, int joint, float start, float end, float distance);

json_t *pole_element(const gltf_writer_t *pole, const char *list, size_t index);

/* Returns the path of source/NAME.glb. */
const char *pole_save(gltf_writer_t *pole, const char *name);

#endif
