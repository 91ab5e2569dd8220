/* Times whole frames for the benchmarks that draw. */
#ifndef STREAMD_TESTS_GL_FRAMES_H
#define STREAMD_TESTS_GL_FRAMES_H

#include "examples/support/surface.h"

/* Medians, in milliseconds. */
typedef struct frame_times {
    double whole; /* from the first call until the picture is finished */
    double cpu;   /* of the calling thread while it issues the frame, the driver included */
    double gpu;   /* by timer queries; not a number if the driver has none */
} frame_times_t;

/* A surface of 1920x1080 on a GPU, or of the given size on a software renderer. Prints the
 * renderer and the size, and aborts if there is none. The viewport tells which size it is. */
surface_t *frames_open(int software_width, int software_height);

/* Binds and clears the surface, then calls `draw`, for frames 0 to count - 1. Frame 0 is first
 * drawn once untimed, since drivers compile shaders at their first use. Aborts on a GL error. */
frame_times_t frames_measure(surface_t *surface, int count, void (*draw)(void *context, int frame),
                             void *context);

/* Prints the three times of `ours` beside those of `baseline`. On a GPU the target is that a whole
 * frame is `speedup` times as fast; a software renderer has no target. */
void frames_report(const surface_t *surface, const char *name, frame_times_t ours,
                   const char *baseline_name, frame_times_t baseline, double speedup);

/* The CPU time of the calling thread. */
double thread_cpu_ns(void);

#endif
