#include "tests/gl/frames.h"

#include "base/memory.h"
#include "tests/bench/report.h"
#include "tests/support/check.h"

#include <EGL/egl.h>
#include <GLES2/gl2ext.h>
#include <math.h>
#include <string.h>
#include <time.h>

double thread_cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static bool has_timer_queries(void)
{
    return strstr((const char *)glGetString(GL_EXTENSIONS), "GL_EXT_disjoint_timer_query");
}

surface_t *frames_open(int software_width, int software_height)
{
    failure_t failure;
    surface_t *surface = surface_open_device(1920, 1080, &failure);
    if (surface && surface_is_software(surface)) {
        surface_close(surface);
        surface = surface_open_device(software_width, software_height, &failure);
    }
    if (!surface)
        fprintf(stderr, "%s\n", failure.text);
    CHECK(surface);
    GLint viewport[4];
    glGetIntegerv(GL_VIEWPORT, viewport);
    printf("%dx%d on %s, %s, %s timer queries\n", viewport[2], viewport[3],
           surface_renderer(surface), surface_is_software(surface) ? "in software" : "a GPU",
           has_timer_queries() ? "with" : "without");
    return surface;
}

/* False if something such as a change of the GPU's clock has spoiled the result. */
static bool read_timer(GLuint query, double *ms)
{
    GLuint64 ns = 0;
    GLint spoiled = GL_FALSE;
    ((PFNGLGETQUERYOBJECTUI64VEXTPROC)eglGetProcAddress("glGetQueryObjectui64vEXT"))(
        query, GL_QUERY_RESULT, &ns);
    glGetIntegerv(GL_GPU_DISJOINT_EXT, &spoiled);
    *ms = (double)ns / 1e6;
    return !spoiled;
}

frame_times_t frames_measure(surface_t *surface, int count, void (*draw)(void *context, int frame),
                             void *context)
{
    size_t frames = (size_t)count;
    double *whole = NEW_ARRAY(double, 3 * frames);
    double *cpu = whole + frames;
    double *gpu = cpu + frames;
    size_t timed = 0;
    GLuint query = 0;
    if (has_timer_queries())
        glGenQueries(1, &query);
    for (int round = -1; round < count; round++) {
        int frame = round < 0 ? 0 : round;
        double start = bench_now_ns();
        double cpu_start = thread_cpu_ns();
        if (query)
            glBeginQuery(GL_TIME_ELAPSED_EXT, query);
        surface_bind(surface);
        glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
        draw(context, frame);
        if (query)
            glEndQuery(GL_TIME_ELAPSED_EXT);
        cpu[frame] = (thread_cpu_ns() - cpu_start) / 1e6;
        glFinish();
        whole[frame] = (bench_now_ns() - start) / 1e6;
        timed += query && read_timer(query, &gpu[timed]) && round >= 0;
    }
    glDeleteQueries(1, &query);
    CHECK(glGetError() == GL_NO_ERROR);
    frame_times_t times = {quantile(whole, frames, 0.5), quantile(cpu, frames, 0.5),
                           timed ? quantile(gpu, timed, 0.5) : (double)NAN};
    free(whole);
    return times;
}

static void report_time(const char *name, const char *what, figure_t figure)
{
    char *text = text_format("%s, %s", name, what);
    figure.name = text;
    if (!isnan(figure.value) && !isnan(figure.baseline))
        report_figure(&figure);
    free(text);
}

void frames_report(const surface_t *surface, const char *name, frame_times_t ours,
                   const char *baseline_name, frame_times_t baseline, double speedup)
{
    double at_most = surface_is_software(surface) || speedup == 0 ? 0 : 1 / speedup;
    report_time(name, "whole frame",
                (figure_t){NULL, "ms", ours.whole, baseline_name, baseline.whole, 0, at_most});
    report_time(name, "CPU", (figure_t){NULL, "ms", ours.cpu, baseline_name, baseline.cpu, 0, 0});
    report_time(name, "timer query",
                (figure_t){NULL, "ms", ours.gpu, baseline_name, baseline.gpu, 0, 0});
}
