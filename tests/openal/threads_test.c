/* For ThreadSanitizer: game threads start, steer and stop voices, and take them from each other,
 * while the player's thread feeds them and OpenAL mixes in real time. They do the same
 * with sources of their own, and a feeder. */
#include "tests/openal/loopback.h"
#include "tests/support/daemon.h"

#include <streamd/embed.h>
#include <streamd/openal.h>

#include <pthread.h>

#define THREADS 3
#define PLAYS_EACH 30

typedef struct game {
    streamd_client *client;
    streamd_player *player;
    streamd_feeder *feeder;
    streamd_use use;
} game_t;

static bool is_waiting(const game_t *game, streamd_voice voice)
{
    streamd_flush(game->client);
    return streamd_voice_poll(game->player, voice) == STREAMD_PENDING;
}

static void play_own_source(const game_t *game, unsigned round)
{
    ALuint source;
    alGenSources(1, &source);
    WAIT_UNTIL(streamd_feeder_attach(game->feeder, source, &game->use) == STREAMD_OK);
    WAIT_UNTIL(streamd_feeder_seek(game->feeder, source, (uint64_t)round * 1000) == STREAMD_OK);
    WAIT_UNTIL(streamd_feeder_poll(game->feeder, source) == STREAMD_OK);
    alSourcePlay(source);
    CHECK(streamd_feeder_queue(game->feeder, source, &game->use, &(streamd_motion){.loop = true},
                               0) >= 0);
    WAIT_UNTIL(streamd_feeder_poll(game->feeder, source) == STREAMD_OK);
    CHECK(streamd_feeder_detach(game->feeder, source) == STREAMD_OK);
    alDeleteSources(1, &source);
}

static void *play(void *user)
{
    const game_t *game = user;
    streamd_player *player = game->player;
    for (unsigned i = 0; i < PLAYS_EACH; i++) {
        streamd_voice voice;
        CHECK(streamd_play(player, &game->use, &(streamd_playback){.loop = true}, &voice) >= 0);
        WAIT_UNTIL(!is_waiting(game, voice));
        streamd_voice_set_pitch(player, voice, 2);
        streamd_voice_set_position(player, voice, (float)i, 0, 0);
        streamd_voice_seek(player, voice, (uint64_t)i * 1000);
        WAIT_UNTIL(!is_waiting(game, voice));
        play_own_source(game, i);
        if (i % 3 == 0)
            streamd_voice_stop(player, voice);
        else if (i % 3 == 1)
            streamd_voice_set_loop(player, voice, false, 0, 0);
    }
    return NULL;
}

int main(void)
{
    scratch_write_wav("assets/hum.wav", 1, LOOPBACK_RATE, 1, LOOPBACK_RATE);
    loopback_t output = loopback_open_real_time();
    game_t game;
    const streamd_embed_options options = {
        .assets = ARGS(scratch_path("assets")), .budget_bytes = 1 << 20, .read_only = true};
    CHECK(streamd_embed_open(&options, &game.client) >= 0);
    CHECK(streamd_player_create(game.client, &(streamd_player_options){.max_voices = 4},
                                &game.player) == STREAMD_OK);
    CHECK(streamd_feeder_create(game.client, NULL, &game.feeder) == STREAMD_OK);
    game.use = (streamd_use){.asset = client_asset(game.client, "hum.wav", STREAMD_KIND_SOUND)};

    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        CHECK(!pthread_create(&threads[i], NULL, play, &game));
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    streamd_player_counters counters = {0};
    streamd_player_get_counters(game.player, &counters);
    CHECK(counters.stolen && !counters.failed);
    streamd_feeder_destroy(game.feeder);
    streamd_player_destroy(game.player);
    streamd_close(game.client);
    loopback_close(&output);
    return 0;
}
