/* Sounds through streamd, with the player's defaults. The daemon starts this program. */
#include "base/memory.h"
#include "examples/rival/audio.h"

#include <err.h>
#include <stdlib.h>
#include <streamd/openal.h>

struct audio {
    streamd_client *client;
    streamd_player *player;
};

static void insist(streamd_status status)
{
    if (status != STREAMD_OK)
        errx(1, "%s", streamd_status_text(status));
}

audio_t *audio_open(const char *const *arguments)
{
    (void)arguments;
    audio_t *audio = NEW(audio_t);
    streamd_player_options options = {.max_voices = AUDIO_VOICES, .queue_ms = AUDIO_QUEUE_MS};
    insist(streamd_open(NULL, &audio->client));
    insist(streamd_player_create(audio->client, &options, &audio->player));
    return audio;
}

audio_faults_t audio_close(audio_t *audio)
{
    streamd_player_counters counters = {0};
    insist(streamd_player_get_counters(audio->player, &counters));
    streamd_player_destroy(audio->player);
    streamd_close(audio->client);
    free(audio);
    return (audio_faults_t){counters.dry, counters.failed + counters.refused + counters.stolen};
}

void audio_change_zone(audio_t *audio, zone_change_t change, const trace_name_t *zone)
{
    streamd_context context;
    insist(streamd_register_context(audio->client, zone->text, &context));
    if (change == ZONE_ENTER)
        insist(streamd_enter(audio->client, context));
    if (change == ZONE_LEAVE)
        insist(streamd_leave(audio->client, context));
}

void audio_end_frame(audio_t *audio, const float listener[3])
{
    streamd_set_viewer(audio->client, listener[0], listener[1], listener[2]);
    insist(streamd_flush(audio->client));
}

uint64_t audio_play(audio_t *audio, const trace_event_t *event)
{
    streamd_use use = {.latency = event->latency.level, .latency_ms = event->latency.ms};
    streamd_playback playback = {.position = event->has_box ? event->box.min : NULL,
                                 .gain = AUDIO_GAIN,
                                 .reference_distance = AUDIO_REFERENCE_DISTANCE,
                                 .loop = event->duration_us > 0};
    streamd_voice voice = {0};
    insist(
        streamd_register_asset(audio->client, event->asset->text, STREAMD_KIND_SOUND, &use.asset));
    streamd_status status = streamd_play(audio->player, &use, &playback, &voice);
    if (status < 0 && status != STREAMD_ERROR_NO_VOICE)
        insist(status);
    return voice.id;
}

void audio_stop(audio_t *audio, uint64_t play)
{
    streamd_voice_stop(audio->player, (streamd_voice){play});
}

bool audio_is_waiting(audio_t *audio, uint64_t play)
{
    return streamd_voice_poll(audio->player, (streamd_voice){play}) == STREAMD_PENDING;
}
