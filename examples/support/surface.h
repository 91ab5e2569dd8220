/* Somewhere to draw with GLES 3: a window, or a headless context. Either way the drawing goes to
 * a framebuffer of fixed size with colour and depth. Use a surface only on the thread that opened
 * it. */
#ifndef STREAMD_EXAMPLES_SURFACE_H
#define STREAMD_EXAMPLES_SURFACE_H

#include "base/message.h"

#include <GLES3/gl3.h>
#include <stdint.h>

typedef struct surface surface_t;

/* A window if there is a `title`, and headless if that is NULL. The context is left current and
 * the framebuffer bound. Returns NULL on failure. */
surface_t *surface_open(const char *title, int width, int height, failure_t *failure);

/* Headless on EGL's device platform, which needs no display server: on the first GPU that gives a
 * context, or else on a software device. $STREAMD_EGL_DEVICE picks one by its number, from 0. */
surface_t *surface_open_device(int width, int height, failure_t *failure);

void surface_close(surface_t *surface);

/* Such as "llvmpipe (LLVM 15.0.6, 256 bits)". */
const char *surface_renderer(const surface_t *surface);

/* Whether the CPU draws. */
bool surface_is_software(const surface_t *surface);

/* Binds the framebuffer and its viewport again, as after a shadow pass. */
void surface_bind(const surface_t *surface);

/* Shows the frame, or when headless waits until it is drawn. False once the user has closed the
 * window or pressed Escape. */
bool surface_present(surface_t *surface);

/* The frame as RGBA, top row first. The pixels last until the next call. */
const uint8_t *surface_pixels(surface_t *surface);

bool surface_save_png(surface_t *surface, const char *path, failure_t *failure);

#endif
