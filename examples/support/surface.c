#include "examples/support/surface.h"

#include "base/memory.h"
#include "examples/support/picture.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <SDL.h>
#include <stdlib.h>
#include <string.h>

#define MAX_DEVICES 32

struct surface {
    int width;
    int height;
    SDL_Window *window;
    SDL_GLContext window_context;
    EGLDisplay display;
    EGLContext context;
    GLuint framebuffer;
    uint8_t *pixels; /* with a spare row, for turning them over */
};

#ifdef __SANITIZE_ADDRESS__
/* Mesa leaks a little, which can only be told from our own leaks while its driver is loaded. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
    return "leak:_dri.so\nleak:libEGL_mesa\nleak:libgallium\nleak:libLLVM\n";
}

__attribute__((visibility("default"))) int dlclose(void *library)
{
    (void)library;
    return 0;
}
#endif

static bool open_window(surface_t *surface, const char *title, failure_t *failure)
{
    SDL_SetHint(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
    if (SDL_InitSubSystem(SDL_INIT_VIDEO) == 0) {
        /* With no display SDL falls back on a window that nobody can see or close. */
        if (!getenv("SDL_VIDEODRIVER") && !strcmp(SDL_GetCurrentVideoDriver(), "offscreen"))
            return FAIL(failure, "there is no display to open a window on; draw to a PNG instead");
        SDL_GL_SetAttribute(SDL_GL_CONTEXT_PROFILE_MASK, SDL_GL_CONTEXT_PROFILE_ES);
        SDL_GL_SetAttribute(SDL_GL_CONTEXT_MAJOR_VERSION, 3);
        SDL_GL_SetAttribute(SDL_GL_CONTEXT_MINOR_VERSION, 0);
        surface->window =
            SDL_CreateWindow(title, SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED, surface->width,
                             surface->height, SDL_WINDOW_OPENGL | SDL_WINDOW_RESIZABLE);
    }
    if (surface->window)
        surface->window_context = SDL_GL_CreateContext(surface->window);
    if (!surface->window_context)
        return FAIL(failure, "cannot open a GLES 3 window (%s); draw to a PNG instead",
                    SDL_GetError());
    SDL_GL_SetSwapInterval(1);
    return true;
}

static bool open_headless(surface_t *surface, EGLenum platform, void *device, failure_t *failure)
{
    const EGLint attributes[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE};
    surface->display = eglGetPlatformDisplay(platform, device, NULL);
    if (eglInitialize(surface->display, NULL, NULL) && eglBindAPI(EGL_OPENGL_ES_API))
        surface->context =
            eglCreateContext(surface->display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, attributes);
    if (!surface->context ||
        !eglMakeCurrent(surface->display, EGL_NO_SURFACE, EGL_NO_SURFACE, surface->context))
        return FAIL(failure,
                    "cannot make a headless GLES 3 context (EGL error 0x%x); install Mesa's EGL "
                    "and its drivers",
                    (unsigned)eglGetError());
    return true;
}

static void attach_renderbuffer(const surface_t *surface, GLenum attachment, GLenum format)
{
    GLuint renderbuffer;
    glGenRenderbuffers(1, &renderbuffer);
    glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
    glRenderbufferStorage(GL_RENDERBUFFER, format, surface->width, surface->height);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, attachment, GL_RENDERBUFFER, renderbuffer);
}

static bool make_framebuffer(surface_t *surface, failure_t *failure)
{
    glGenFramebuffers(1, &surface->framebuffer);
    surface_bind(surface);
    attach_renderbuffer(surface, GL_COLOR_ATTACHMENT0, GL_RGBA8);
    attach_renderbuffer(surface, GL_DEPTH_ATTACHMENT, GL_DEPTH_COMPONENT24);
    if (glCheckFramebufferStatus(GL_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE)
        return FAIL(failure, "%s cannot draw %dx%d pixels; choose another size",
                    surface_renderer(surface), surface->width, surface->height);
    return true;
}

static surface_t *new_surface(int width, int height)
{
    surface_t *surface = NEW(surface_t);
    surface->width = width;
    surface->height = height;
    return surface;
}

static surface_t *finish_opening(surface_t *surface, bool has_context, failure_t *failure)
{
    if (!has_context || !make_framebuffer(surface, failure)) {
        surface_close(surface);
        return NULL;
    }
    surface->pixels = memory_zeroed((size_t)surface->height + 1, (size_t)surface->width * 4);
    return surface;
}

surface_t *surface_open(const char *title, int width, int height, failure_t *failure)
{
    surface_t *surface = new_surface(width, height);
    bool opened = title ? open_window(surface, title, failure)
                        : open_headless(surface, EGL_PLATFORM_SURFACELESS_MESA, NULL, failure);
    return finish_opening(surface, opened, failure);
}

surface_t *surface_open_device(int width, int height, failure_t *failure)
{
    EGLDeviceEXT devices[MAX_DEVICES];
    EGLint count = 0;
    PFNEGLQUERYDEVICESEXTPROC query_devices =
        (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    if (query_devices)
        query_devices(MAX_DEVICES, devices, &count);
    const char *chosen = getenv("STREAMD_EGL_DEVICE");
    if (chosen)
        failure_set(failure, "STREAMD_EGL_DEVICE is \"%s\", but EGL lists %d devices, from 0",
                    chosen, count);
    else
        failure_set(failure, "EGL lists no device; install the EGL library of the GPU's driver");

    /* Only a context tells for certain whether a device is a GPU. */
    for (int software_will_do = 0; software_will_do < 2; software_will_do++)
        for (int i = 0; i < count; i++) {
            if (chosen && strtol(chosen, NULL, 10) != i)
                continue;
            surface_t *surface = new_surface(width, height);
            bool opened = open_headless(surface, EGL_PLATFORM_DEVICE_EXT, devices[i], failure);
            surface = finish_opening(surface, opened, failure);
            if (surface && (software_will_do || !surface_is_software(surface)))
                return surface;
            surface_close(surface);
        }
    return NULL;
}

void surface_close(surface_t *surface)
{
    if (!surface)
        return;
    if (surface->window_context)
        SDL_GL_DeleteContext(surface->window_context);
    if (surface->window)
        SDL_DestroyWindow(surface->window);
    if (SDL_WasInit(SDL_INIT_VIDEO))
        SDL_Quit();
    if (surface->display) {
        eglMakeCurrent(surface->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
        eglDestroyContext(surface->display, surface->context);
        eglTerminate(surface->display);
        eglReleaseThread();
    }
    free(surface->pixels);
    free(surface);
}

const char *surface_renderer(const surface_t *surface)
{
    (void)surface;
    return (const char *)glGetString(GL_RENDERER);
}

bool surface_is_software(const surface_t *surface)
{
    const char *name = surface_renderer(surface);
    return strstr(name, "llvmpipe") || strstr(name, "softpipe") || strstr(name, "SwiftShader");
}

void surface_bind(const surface_t *surface)
{
    glBindFramebuffer(GL_FRAMEBUFFER, surface->framebuffer);
    glViewport(0, 0, surface->width, surface->height);
}

bool surface_present(surface_t *surface)
{
    if (!surface->window) {
        glFinish();
        return true;
    }
    int width, height;
    SDL_GL_GetDrawableSize(surface->window, &width, &height);
    glBindFramebuffer(GL_READ_FRAMEBUFFER, surface->framebuffer);
    glBindFramebuffer(GL_DRAW_FRAMEBUFFER, 0);
    glBlitFramebuffer(0, 0, surface->width, surface->height, 0, 0, width, height,
                      GL_COLOR_BUFFER_BIT, GL_LINEAR);
    SDL_GL_SwapWindow(surface->window);
    surface_bind(surface);

    for (SDL_Event event; SDL_PollEvent(&event);)
        if (event.type == SDL_QUIT ||
            (event.type == SDL_KEYDOWN && event.key.keysym.sym == SDLK_ESCAPE))
            return false;
    return true;
}

const uint8_t *surface_pixels(surface_t *surface)
{
    size_t row_bytes = (size_t)surface->width * 4;
    uint8_t *spare = surface->pixels + row_bytes * (size_t)surface->height;
    glBindFramebuffer(GL_READ_FRAMEBUFFER, surface->framebuffer);
    glReadPixels(0, 0, surface->width, surface->height, GL_RGBA, GL_UNSIGNED_BYTE, surface->pixels);
    for (uint8_t *top = surface->pixels, *bottom = spare - row_bytes; top < bottom;
         top += row_bytes, bottom -= row_bytes) {
        memcpy(spare, top, row_bytes);
        memcpy(top, bottom, row_bytes);
        memcpy(bottom, spare, row_bytes);
    }
    return surface->pixels;
}

bool surface_save_png(surface_t *surface, const char *path, failure_t *failure)
{
    return picture_save_png(path, surface_pixels(surface), surface->width, surface->height,
                            failure);
}
