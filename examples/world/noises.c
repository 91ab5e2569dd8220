#include "examples/world/noises.h"

#include "base/memory.h"
#include "examples/world/route.h"

#include <math.h>
#include <sndfile.h>
#include <stdlib.h>

#define SAMPLE_RATE 44100
#define STEP_SECONDS 0.3F
#define WIND_SECONDS 12

/* A heel and then a toe. */
static float step_loudness(float time)
{
    return expf(-time * 45) + (time > 0.07F ? 0.6F * expf((0.07F - time) * 25) : 0);
}

static float wind_loudness(float time)
{
    return 0.2F + 0.1F * sinf(time * 6 * (float)M_PI / WIND_SECONDS);
}

/* Takes over `path`. */
static bool write_noise(char *path, float seconds, float brightness, float (*loudness)(float),
                        failure_t *failure)
{
    SF_INFO format = {
        .samplerate = SAMPLE_RATE, .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
    SNDFILE *file = sf_open(path, SFM_WRITE, &format);
    sf_count_t count = (sf_count_t)(seconds * SAMPLE_RATE);
    float *samples = NEW_ARRAY(float, (size_t)count), filtered = 0;
    unsigned short seed[3] = {1, (unsigned short)(brightness * 60000), 2};
    for (sf_count_t i = 0; i < count; i++) {
        filtered += brightness * ((float)erand48(seed) - 0.5F - filtered);
        samples[i] = tanhf(filtered / sqrtf(brightness) * loudness((float)i / SAMPLE_RATE));
    }
    bool done = (file && sf_write_float(file, samples, count) == count) ||
                FAIL(failure, "cannot write %s: %s", path, sf_strerror(file));
    if (file)
        sf_close(file);
    free(samples);
    free(path);
    return done;
}

bool noises_write(const char *folder, failure_t *failure)
{
    bool good = true;
    for (const zone_t *zone = zones; good && zone < zones + ZONE_COUNT; zone++) {
        good = write_noise(text_format("%s/" WIND_NAME, folder, zone->name), WIND_SECONDS,
                           zone->brightness / 16, wind_loudness, failure);
        for (int step = 1; good && step <= STEP_VARIATIONS; step++)
            good =
                write_noise(text_format("%s/" STEP_NAME, folder, zone->name, step), STEP_SECONDS,
                            zone->brightness * (0.7F + 0.1F * (float)step), step_loudness, failure);
    }
    return good;
}
