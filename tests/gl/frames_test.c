/* The benchmarks' way to a GPU, which Mesa's software device also takes. */
#include "tests/gl/frames.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

static void paint(void *calls, int frame)
{
    ++*(int *)calls;
    glClearColor((float)frame / 255, 0, 0, 1);
    glClear(GL_COLOR_BUFFER_BIT);
}

Test(frames, a_device_draws_and_times_each_frame)
{
    failure_t failure;
    surface_t *surface = surface_open_device(64, 64, &failure);
    cr_assert(surface, "%s", failure.text);
    int calls = 0;
    frame_times_t times = frames_measure(surface, 5, paint, &calls);
    cr_assert_eq(calls, 6);
    cr_assert_eq(surface_pixels(surface)[0], 4);
    cr_assert(times.whole > 0 && times.cpu > 0);
    cr_assert_eq(!isnan(times.gpu),
                 !!strstr((const char *)glGetString(GL_EXTENSIONS), "disjoint_timer_query"));
    surface_close(surface);
}

Test(frames, a_device_that_is_not_there_is_named)
{
    failure_t failure;
    setenv("STREAMD_EGL_DEVICE", "99", 1);
    cr_assert_null(surface_open_device(64, 64, &failure));
    cr_assert(strstr(failure.text, "STREAMD_EGL_DEVICE is \"99\""), "%s", failure.text);
}
