/* No sound at all: what OpenAL and the game cost by themselves. */
#include "examples/rival/audio.h"

audio_t *audio_open(const char *const *arguments)
{
    (void)arguments;
    return NULL;
}

audio_faults_t audio_close(audio_t *audio)
{
    (void)audio;
    return (audio_faults_t){0};
}

void audio_change_zone(audio_t *audio, zone_change_t change, const trace_name_t *zone)
{
    (void)audio, (void)change, (void)zone;
}

void audio_end_frame(audio_t *audio, const float listener[3])
{
    (void)audio, (void)listener;
}

uint64_t audio_play(audio_t *audio, const trace_event_t *event)
{
    (void)audio, (void)event;
    return 0;
}

void audio_stop(audio_t *audio, uint64_t play)
{
    (void)audio, (void)play;
}

bool audio_is_waiting(audio_t *audio, uint64_t play)
{
    (void)audio, (void)play;
    return false;
}
