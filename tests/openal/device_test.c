/* OpenAL's WAV writer reports a lost device when a write fails, which a limit on file size brings
 * about. */
#include "tests/openal/rig.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <sys/resource.h>

typedef ALCboolean (*reopen_t)(ALCdevice *device, const ALCchar *name, const ALCint *attributes);

static void limit_file_size(rlim_t bytes)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
    cr_assert(!setrlimit(RLIMIT_FSIZE, &limit));
}

static bool is_connected(ALCdevice *device)
{
    ALCint connected;
    alcGetIntegerv(device, ALC_CONNECTED, 1, &connected);
    return connected;
}

static bool is_heard(streamd_player *player, streamd_voice voice)
{
    ALuint source;
    ALint state;
    cr_assert_eq(streamd_voice_get_source(player, voice, &source), STREAMD_OK);
    alGetSourcei(source, AL_SOURCE_STATE, &state);
    return state == AL_PLAYING;
}

static bool ends_with_sound(const char *path)
{
    size_t size, loud = 0;
    char *wav = file_read(path, &size);
    for (size_t i = size > 8192 ? size - 4096 : size; i < size; i++)
        loud += wav[i] != 0;
    free(wav);
    return loud > 2048;
}

static void lose_and_regain(bool force_queues)
{
    scratch_write_wav("assets/hum.wav", 1, 20000, 1, 48000);
    scratch_write_wav("assets/speech.wav", 2, 48000 * 100, 1, 48000);
    rig_t rig = {.daemon = daemon_start(NULL)};
    rig.client = daemon_client(&rig.daemon, NULL);
    const char *path = scratch_path("device.wav");
    char settings[4096];
    snprintf(settings, sizeof settings, "[general]\nsample-type=float32\n[wave]\nfile=%s\n", path);
    setenv("ALSOFT_CONF", scratch_write_text("alsoft.conf", settings), 1);
    setenv("ALSOFT_DRIVERS", "wave", 1);
    ALCdevice *device = alcOpenDevice(NULL);
    rig.loopback = (loopback_t){device, alcCreateContext(device, NULL)};
    cr_assert(alcMakeContextCurrent(rig.loopback.context));
    streamd_player_options options = {.force_queues = force_queues};
    cr_assert_eq(streamd_player_create(rig.client, &options, &rig.player), STREAMD_OK);

    streamd_use hum = rig_use(&rig, "hum.wav"), speech = rig_use(&rig, "speech.wav");
    streamd_voice loop, later_loop, once, later_once, paused;
    streamd_play(rig.player, &hum, &(streamd_playback){.loop = true}, &loop);
    streamd_play(rig.player, &speech, &(streamd_playback){.paused = true}, &paused);
    streamd_play(rig.player, &speech, NULL, &once);
    WAIT_UNTIL(is_heard(rig.player, loop) && is_heard(rig.player, once));

    signal(SIGXFSZ, SIG_IGN);
    limit_file_size(0);
    WAIT_UNTIL(!is_connected(device));
    limit_file_size(RLIM_INFINITY);
    WAIT_UNTIL(streamd_voice_poll(rig.player, once) == STREAMD_END);
    streamd_play(rig.player, &hum, &(streamd_playback){.loop = true}, &later_loop);
    streamd_play(rig.player, &speech, NULL, &later_once);
    WAIT_UNTIL(streamd_voice_poll(rig.player, later_once) == STREAMD_END);
    cr_expect_eq(streamd_voice_poll(rig.player, loop), STREAMD_OK);
    cr_expect_eq(streamd_voice_poll(rig.player, paused), STREAMD_OK);
    cr_expect_eq(rig_counters(&rig).voices, 3);

    /* OpenAL Soft 1.19 has no way to bring a device back. */
    if (alcIsExtensionPresent(device, "ALC_SOFT_reopen_device")) {
        cr_assert(((reopen_t)alcGetProcAddress(device, "alcReopenDeviceSOFT"))(device, NULL, NULL));
        WAIT_UNTIL(is_heard(rig.player, loop) && is_heard(rig.player, later_loop));
        WAIT_UNTIL(ends_with_sound(path));
        streamd_voice_set_paused(rig.player, paused, false);
        WAIT_UNTIL(is_heard(rig.player, paused));
    }
    rig_close(&rig);
}

Test(device, loops_outlast_its_loss)
{
    lose_and_regain(false);
}

Test(device, loops_on_queues_outlast_its_loss)
{
    lose_and_regain(true);
}
