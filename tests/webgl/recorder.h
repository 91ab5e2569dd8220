/* Records the GL calls of this process as WebGL 2 calls, for replay.js, while they also reach the
 * driver. It defines the GL functions that the renderers use, and so stands in front of the
 * driver's. One that is missing here shows as a difference in the picture. */
#ifndef STREAMD_TESTS_WEBGL_RECORDER_H
#define STREAMD_TESTS_WEBGL_RECORDER_H

#include <jansson.h>

/* The framebuffer that is bound becomes the canvas. */
void recorder_start(void);

/* Has the replay keep the canvas's pixels at this point. */
void recorder_keep_picture(void);

/* An array of calls, each a name and its arguments. The caller owns it. */
json_t *recorder_stop(void);

#endif
