/* Takes the place of commands/play.c and replay/mixer.c in a build with STREAMD_OPENAL off. */
#include "tools/streamctl/command.h"
#include "tools/streamctl/replay/mixer.h"

#include <stdlib.h>

#define UNAVAILABLE "%s is unavailable: build streamctl again with -DSTREAMD_OPENAL=ON"

int command_play(invocation_t *call)
{
    (void)call;
    failure_t failure;
    failure_set(&failure, UNAVAILABLE, "play");
    return command_fail(&failure);
}

mixer_t *mixer_open(streamd_client *client, const trace_t *trace, const char *path,
                    failure_t *failure)
{
    (void)client, (void)trace, (void)path;
    failure_set(failure, UNAVAILABLE, "--wav");
    return NULL;
}

/* No mixer is ever opened, so of the rest only mixer_close is called. */

void mixer_close(mixer_t *mixer)
{
    (void)mixer;
}

bool mixer_advance(mixer_t *mixer, int64_t time_us, failure_t *failure)
{
    (void)mixer, (void)time_us, (void)failure;
    abort();
}

void mixer_set_listener(mixer_t *mixer, const float position[3])
{
    (void)mixer, (void)position;
    abort();
}

uint64_t mixer_play(mixer_t *mixer, const trace_event_t *use, bool loop)
{
    (void)mixer, (void)use, (void)loop;
    abort();
}

void mixer_stop(mixer_t *mixer, uint64_t voice)
{
    (void)mixer, (void)voice;
    abort();
}

uint64_t mixer_peak_bytes(const mixer_t *mixer)
{
    (void)mixer;
    abort();
}
