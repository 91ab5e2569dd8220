/* A fed source against one with the whole file in a static buffer, each on a loopback device of its
 * own. The game makes the same OpenAL calls on both, and every sample and answer must agree. */
#include "tests/openal/rig.h"

#include <criterion/criterion.h>
#include <sndfile.h>
#include <stdatomic.h>
#include <sys/param.h>

#define SECOND ((size_t)LOOPBACK_RATE)
#define SLICES_PER_SECOND (LOOPBACK_RATE / SLICE_FRAMES)

typedef struct pair {
    daemon_t daemon;
    streamd_client *client;
    streamd_feeder *feeder;
    loopback_t fed, whole;
    ALuint source; /* the same name in both contexts */
    bool queued;   /* the fed one's offsets are within its queue */
    size_t heard;  /* slices that were not silent */
} pair_t;

/* Makes an OpenAL call in both contexts. The fed one stays current. */
#define BOTH(pair, call)                                                                           \
    do {                                                                                           \
        alcMakeContextCurrent((pair)->whole.context);                                              \
        call;                                                                                      \
        alcMakeContextCurrent((pair)->fed.context);                                                \
        call;                                                                                      \
    } while (0)

static const streamd_feeder_options threadless = {.threadless = true};

static pair_t pair_open(const char *const *arguments, const streamd_feeder_options *options)
{
    pair_t pair = {.daemon = daemon_start(arguments), .whole = loopback_open()};
    pair.client = daemon_client(&pair.daemon, NULL);
    pair.fed = loopback_open();
    BOTH(&pair, alGenSources(1, &pair.source));
    cr_assert_eq(streamd_feeder_create(pair.client, options, &pair.feeder), STREAMD_OK);
    return pair;
}

static void pair_close(pair_t *pair)
{
    streamd_feeder_destroy(pair->feeder);
    streamd_counters left = {.size = sizeof left};
    streamd_get_counters(pair->client, &left);
    cr_assert_eq(left.game_bytes, 0);
    loopback_close(&pair->whole);
    loopback_close(&pair->fed);
    streamd_close(pair->client);
    daemon_stop(&pair->daemon);
}

static streamd_feeder_counters counters(const pair_t *pair)
{
    streamd_feeder_counters now = {0};
    cr_assert_eq(streamd_feeder_get_counters(pair->feeder, &now), STREAMD_OK);
    return now;
}

static streamd_status try_attach(const pair_t *pair, ALuint source, const char *name)
{
    streamd_use use = {.asset = client_asset(pair->client, name, STREAMD_KIND_SOUND)};
    streamd_flush(pair->client);
    return streamd_feeder_attach(pair->feeder, source, &use);
}

static streamd_status await_attach(const pair_t *pair, ALuint source, const char *name)
{
    streamd_status status;
    WAIT_UNTIL((status = try_attach(pair, source, name)) <= STREAMD_OK);
    return status;
}

/* As a game without streamd does it. */
static ALuint load_whole(const char *name)
{
    static const ALenum formats[] = {
        [1] = AL_FORMAT_MONO16, [2] = AL_FORMAT_STEREO16, [6] = AL_FORMAT_51CHN16};
    SF_INFO info = {0};
    SF_INSTRUMENT instrument = {0};
    SNDFILE *file = sf_open(scratch_path("assets/%s", name), SFM_READ, &info);
    cr_assert(file);
    size_t bytes = (size_t)(info.frames * info.channels) * sizeof(short);
    short *samples = malloc(bytes + 1);
    cr_assert_eq(sf_readf_short(file, samples, info.frames), info.frames);
    ALuint buffer;
    alGenBuffers(1, &buffer);
    alBufferData(buffer, formats[info.channels], samples, (ALsizei)bytes, info.samplerate);
    if (sf_command(file, SFC_GET_INSTRUMENT, &instrument, sizeof instrument))
        alBufferiv(buffer, AL_LOOP_POINTS_SOFT,
                   (ALint[]){(ALint)instrument.loops[0].start, (ALint)instrument.loops[0].end});
    free(samples);
    sf_close(file);
    return buffer;
}

static void give_whole(pair_t *pair, const char *name)
{
    alcMakeContextCurrent(pair->whole.context);
    alSourceRewind(pair->source);
    alSourcei(pair->source, AL_BUFFER, (ALint)load_whole(name));
    alcMakeContextCurrent(pair->fed.context);
}

static void attach(pair_t *pair, const char *name)
{
    give_whole(pair, name);
    pair->queued = false;
    cr_assert_eq(await_attach(pair, pair->source, name), STREAMD_OK);
}

static void seek(pair_t *pair, size_t frame)
{
    alcMakeContextCurrent(pair->whole.context);
    alSourcei(pair->source, AL_SAMPLE_OFFSET, (ALint)frame);
    alcMakeContextCurrent(pair->fed.context);
    WAIT_UNTIL(streamd_feeder_seek(pair->feeder, pair->source, frame) == STREAMD_OK);
}

static ALint query(const pair_t *pair, ALenum property)
{
    ALint values[2], *next = values;
    BOTH(pair, alGetSourcei(pair->source, property, next++));
    cr_assert_eq(values[0], values[1], "property %#x is %d, not %d", property, values[1],
                 values[0]);
    return values[0];
}

static void compare_slice(pair_t *pair)
{
    slice_t fed, whole;
    bool same = true, silent = true;
    loopback_render(&pair->fed, &fed);
    loopback_render(&pair->whole, &whole);
    for (size_t i = 0; i < SLICE_FRAMES; i++)
        for (size_t side = 0; side < 2; side++) {
            same &= fed.samples[i][side] == whole.samples[i][side];
            silent &= whole.samples[i][side] == 0;
        }
    if (!pair->queued)
        query(pair, AL_SAMPLE_OFFSET);
    cr_assert(same, "a slice differs, after %zu that were heard", pair->heard);
    pair->heard += !silent;
}

static void compare(pair_t *pair, size_t slices)
{
    while (slices--) {
        WAIT_UNTIL(streamd_feeder_pump(pair->feeder) == STREAMD_OK);
        compare_slice(pair);
    }
}

static void play_out(pair_t *pair)
{
    BOTH(pair, alSourcePlay(pair->source));
    while (query(pair, AL_SOURCE_STATE) == AL_PLAYING)
        compare(pair, 1);
    compare(pair, 2);
}

Test(feeder, every_shape_of_sound_is_the_same_as_from_a_static_buffer)
{
    static const struct {
        size_t frames;
        unsigned channels, rate;
    } shapes[] = {{1, 1, 48000},    {700, 2, 44100},   {2048, 1, 22050}, {5001, 2, 48000},
                  {30000, 1, 8000}, {50001, 2, 44100}, {40000, 6, 48000}};
    char name[32];
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        snprintf(name, sizeof name, "assets/%zu.wav", i);
        scratch_write_wav(name, i, shapes[i].frames, shapes[i].channels, shapes[i].rate);
    }
    pair_t pair = pair_open(ARGS("--budget", "256K"), &threadless);
    BOTH(&pair, alSource3f(pair.source, AL_POSITION, 1, 0, -2));
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        snprintf(name, sizeof name, "%zu.wav", i);
        attach(&pair, name);
        pair.heard = 0;
        play_out(&pair);
        cr_assert_geq(pair.heard, shapes[i].frames * SLICES_PER_SECOND / shapes[i].rate);
    }
    cr_assert_eq(counters(&pair).dry, 0);
    pair_close(&pair);
}

Test(feeder, a_long_sound_plays_in_little_memory_and_again_without_asking)
{
    scratch_write_wav("assets/music.wav", 1, 10 * SECOND, 2, LOOPBACK_RATE);
    pair_t pair = pair_open(ARGS("--budget", "256K"), &threadless);
    uint64_t empty = counters(&pair).memory_bytes, peak = 0;
    attach(&pair, "music.wav");
    BOTH(&pair, alSourcePlay(pair.source));
    while (query(&pair, AL_SOURCE_STATE) == AL_PLAYING) {
        compare(&pair, 1);
        peak = MAX(peak, counters(&pair).memory_bytes);
    }
    cr_assert_lt(peak - empty, SECOND * 4 * 6 / 10 + 4 * (size_t)getpagesize());
    compare(&pair, 20);
    cr_assert_lt(counters(&pair).memory_bytes - empty, SECOND * 4 / 10 + 4 * (size_t)getpagesize());

    BOTH(&pair, alSourcePlay(pair.source));
    for (int i = 0; i < 9; i++)
        compare_slice(&pair); /* on the start that stayed */
    compare(&pair, 50);
    cr_assert(pair.heard >= 1059 && counters(&pair).dry == 0);
    WAIT_UNTIL((streamd_flush(pair.client), daemon_number(&pair.daemon, "uses") == 2));
    pair_close(&pair);
}

static void write_with_loop(const char *name, size_t frames, unsigned start, unsigned end)
{
    SF_INFO info = {.samplerate = 44100, .channels = 1, .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
    SF_INSTRUMENT instrument = {.loop_count = 1, .loops = {{SF_LOOP_FORWARD, start, end, 0}}};
    SNDFILE *file = sf_open(scratch_path("assets/%s", name), SFM_WRITE, &info);
    cr_assert(file && sf_command(file, SFC_SET_INSTRUMENT, &instrument, sizeof instrument));
    for (size_t i = 0; i < frames; i++)
        sf_writef_short(file, &(short){(short)(pattern_byte(7, i) * 100)}, 1);
    sf_close(file);
}

static unsigned pick(unsigned count)
{
    static uint64_t drawn;
    drawn += 2;
    return (pattern_byte(99, drawn) * 256U + pattern_byte(99, drawn + 1)) % count;
}

Test(feeder, the_games_own_calls_keep_their_meaning)
{
    static const char *const names[] = {"stereo.wav", "loop.wav"};
    scratch_write_wav("assets/stereo.wav", 1, 2 * SECOND, 2, LOOPBACK_RATE);
    write_with_loop("loop.wav", 2 * SECOND, 30011, 70001);
    pair_t pair = pair_open(ARGS("--budget", "256K"), &threadless);
    ALuint source = pair.source;
    attach(&pair, names[1]);
    BOTH(&pair, alSourcei(source, AL_LOOPING, AL_TRUE));
    BOTH(&pair, alSourcePlay(source));
    compare(&pair, 3 * SLICES_PER_SECOND);
    for (int step = 0; step < 150; step++) {
        unsigned value = pick(1000), action = pick(12);
        if (action == 0)
            attach(&pair, names[value % 2]);
        else if (action == 1)
            BOTH(&pair, alSourcePause(source));
        else if (action == 2)
            BOTH(&pair, (value % 2 ? alSourceStop : alSourceRewind)(source));
        else if (action == 3)
            BOTH(&pair, alSourcef(source, AL_PITCH, 0.25F + (float)value / 250));
        else if (action == 4)
            BOTH(&pair, alSourcei(source, AL_LOOPING, (ALint)value % 2));
        else if (action == 5)
            BOTH(&pair, alSource3f(source, AL_VELOCITY, (float)value / 10, 0, 0));
        else if (action == 6)
            BOTH(&pair, alSourcei(source, AL_SAMPLE_OFFSET, (ALint)value * 90));
        else if (action <= 8)
            seek(&pair, (size_t)value * 90);
        else
            BOTH(&pair, alSourcePlay(source));
        compare(&pair, 1 + pick(40));
        query(&pair, AL_SOURCE_STATE);
    }
    cr_assert_gt(pair.heard, 1500);
    pair_close(&pair);
}

static streamd_status try_queue(const pair_t *pair, const char *name, bool loop, size_t frame)
{
    streamd_use use = {.asset = client_asset(pair->client, name, STREAMD_KIND_SOUND)};
    return streamd_feeder_queue(pair->feeder, pair->source, &use, &(streamd_motion){.loop = loop},
                                frame);
}

static void restart_whole(pair_t *pair, size_t frame)
{
    alcMakeContextCurrent(pair->whole.context);
    alSourceStop(pair->source);
    alSourcei(pair->source, AL_SAMPLE_OFFSET, (ALint)frame);
    alSourcePlay(pair->source);
    alcMakeContextCurrent(pair->fed.context);
}

static void queue(pair_t *pair, const char *name, bool loop, size_t frame)
{
    give_whole(pair, name);
    BOTH(pair, alSourcei(pair->source, AL_LOOPING, loop));
    restart_whole(pair, frame);
    cr_assert_geq(try_queue(pair, name, loop, frame), STREAMD_OK);
    pair->queued = true;
}

/* OpenAL fades in a static buffer that starts at an offset. */
static void skip_fade(pair_t *pair)
{
    slice_t slice;
    WAIT_UNTIL(streamd_feeder_pump(pair->feeder) == STREAMD_OK);
    loopback_render(&pair->whole, &slice);
    loopback_render(&pair->fed, &slice);
}

Test(feeder, a_queue_is_the_same_as_a_static_buffer)
{
    scratch_write_wav("assets/music.wav", 1, 3 * SECOND, 2, LOOPBACK_RATE);
    write_with_loop("loop.wav", 2 * SECOND, 30011, 70001);
    pair_t pair = pair_open(ARGS("--budget", "256K"), &threadless);
    ALuint source = pair.source;
    uint64_t empty = counters(&pair).memory_bytes;
    queue(&pair, "music.wav", false, SECOND / 2);
    skip_fade(&pair);
    compare(&pair, 50);
    cr_assert_lt(counters(&pair).memory_bytes - empty, SECOND * 4 * 6 / 10);
    BOTH(&pair, alSourcePause(source));
    compare(&pair, 50);
    BOTH(&pair, alSourcePlay(source));
    compare(&pair, 5);
    restart_whole(&pair, 2 * SECOND);
    cr_assert_eq(streamd_feeder_seek(pair.feeder, source, 2 * SECOND), STREAMD_OK);
    skip_fade(&pair);
    cr_assert_eq(streamd_feeder_seek(pair.feeder, source, 3 * SECOND), STREAMD_ERROR_ARGUMENT);
    compare(&pair, 105);
    cr_assert(pair.heard >= 150 && streamd_feeder_poll(pair.feeder, source) == STREAMD_END);

    BOTH(&pair, alSource3f(source, AL_POSITION, 1, 0, -2));
    queue(&pair, "loop.wav", true, 0);
    compare(&pair, 100);
    BOTH(&pair, alSourcef(source, AL_PITCH, 3));
    compare(&pair, 200);
    cr_assert(pair.heard >= 450 && counters(&pair).dry == 0);

    attach(&pair, "loop.wav");
    cr_assert_eq(streamd_feeder_detach(pair.feeder, source), STREAMD_OK);
    cr_assert_eq(counters(&pair).memory_bytes, empty);
    pair_close(&pair);
}

Test(feeder, a_queue_reports_errors_and_gaps_and_gives_its_source_back)
{
    scratch_write_wav("assets/hum.wav", 1, 2 * SECOND, 1, LOOPBACK_RATE);
    pair_t pair = pair_open(NULL, &threadless);
    try_queue(&pair, "none.wav", false, 0);
    WAIT_UNTIL(streamd_feeder_pump(pair.feeder) == STREAMD_OK);
    cr_assert_lt(streamd_feeder_poll(pair.feeder, pair.source), 0);

    queue(&pair, "hum.wav", true, 0);
    compare(&pair, 5);
    slice_t slice;
    for (int i = 0; i < SLICES_PER_SECOND; i++)
        loopback_render(&pair.fed, &slice);
    WAIT_UNTIL(streamd_feeder_pump(pair.feeder) == STREAMD_OK);
    cr_assert(counters(&pair).dry == 1 && query(&pair, AL_SOURCE_STATE) == AL_PLAYING);

    ALint buffer, own = (ALint)load_whole("hum.wav");
    alSourceStop(pair.source);
    alSourcei(pair.source, AL_BUFFER, own);
    cr_assert_eq(streamd_feeder_poll(pair.feeder, pair.source), STREAMD_ERROR_STALE_HANDLE);
    alGetSourcei(pair.source, AL_BUFFER, &buffer);
    cr_assert_eq(buffer, own);
    pair_close(&pair);
}

Test(feeder, a_sound_in_the_heap_attaches_at_once_and_a_seek_has_no_gap)
{
    scratch_write_wav("assets/boom.wav", 1, SECOND / 4, 1, LOOPBACK_RATE);
    scratch_write_wav("assets/music.wav", 2, 5 * SECOND, 2, LOOPBACK_RATE);
    pair_t pair = pair_open(ARGS("--budget", "256K"), &threadless);
    streamd_handle held;
    streamd_use use = {.asset = client_asset(pair.client, "boom.wav", STREAMD_KIND_SOUND)};
    streamd_acquire(pair.client, &use, &held);
    cr_assert_eq(client_await(pair.client, held), STREAMD_OK);
    cr_assert_eq(try_attach(&pair, pair.source, "boom.wav"), STREAMD_OK);

    attach(&pair, "music.wav");
    BOTH(&pair, alSourcePlay(pair.source));
    compare(&pair, 5);
    seek(&pair, 4 * SECOND);
    for (int i = 0; i < 25; i++)
        compare_slice(&pair);
    cr_assert_eq(streamd_feeder_seek(pair.feeder, pair.source, 5 * SECOND), STREAMD_ERROR_ARGUMENT);
    pair_close(&pair);
}

Test(feeder, a_gap_is_silent_and_counted_and_a_new_daemon_ends_it)
{
    scratch_write_wav("assets/music.wav", 1, 10 * SECOND, 2, LOOPBACK_RATE);
    pair_t pair = pair_open(ARGS("--budget", "128K"), &threadless);
    attach(&pair, "music.wav");
    BOTH(&pair, alSourcePlay(pair.source));
    compare(&pair, 5);
    daemon_kill(&pair.daemon);
    WAIT_UNTIL(streamd_flush(pair.client) == STREAMD_DISCONNECTED);
    slice_t slice;
    for (int i = 0; i < 2 * SLICES_PER_SECOND; i++) {
        streamd_feeder_pump(pair.feeder);
        loopback_render(&pair.whole, &slice);
        loopback_render(&pair.fed, &slice);
    }
    for (size_t i = 0; i < SLICE_FRAMES; i++)
        cr_assert_eq(slice.samples[i][0], 0);
    cr_assert_eq(streamd_feeder_poll(pair.feeder, pair.source), STREAMD_DISCONNECTED);
    cr_assert_eq(counters(&pair).dry, 1);

    pair.daemon = daemon_start(ARGS("--budget", "128K"));
    WAIT_UNTIL((streamd_flush(pair.client), streamd_feeder_pump(pair.feeder) == STREAMD_OK));
    loopback_render(&pair.whole, &slice); /* the resampler remembers the silence */
    loopback_render(&pair.fed, &slice);
    compare(&pair, 100);
    pair_close(&pair);
}

Test(feeder, a_file_that_changed_is_never_mixed_with_its_old_start)
{
    scratch_write_wav("assets/hum.wav", 1, SECOND, 2, LOOPBACK_RATE);
    pair_t pair = pair_open(ARGS("--budget", "1M"), &threadless);
    attach(&pair, "hum.wav");
    play_out(&pair);
    compare(&pair, 20);
    streamd_asset hum = streamd_asset_id("hum.wav");
    streamd_info before = {0}, now = {0};
    WAIT_UNTIL(streamd_describe(pair.client, hum, &before) == STREAMD_OK);
    scratch_write_wav("assets/hum.wav", 2, SECOND, 2, LOOPBACK_RATE);
    WAIT_UNTIL(streamd_describe(pair.client, hum, &now) == STREAMD_OK &&
               now.content != before.content);
    alSourcePlay(pair.source);
    WAIT_UNTIL(streamd_feeder_pump(pair.feeder) == STREAMD_OK);
    cr_assert_eq(streamd_feeder_poll(pair.feeder, pair.source), STREAMD_ERROR_CHANGED);
    attach(&pair, "hum.wav");
    play_out(&pair);
    pair_close(&pair);
}

Test(feeder, sources_may_be_taken_back_and_mistakes_are_refused)
{
    scratch_write_wav("assets/hum.wav", 1, SECOND, 1, LOOPBACK_RATE);
    scratch_write_wav("assets/three.wav", 1, SECOND, 3, LOOPBACK_RATE);
    pair_t pair = pair_open(NULL, &(streamd_feeder_options){.max_sources = 2, .threadless = true});
    streamd_feeder *feeder = pair.feeder, *other;
    uint64_t empty = counters(&pair).memory_bytes;
    ALuint sources[3];
    alGenSources(3, sources);
    cr_assert_eq(await_attach(&pair, sources[0], "none.wav"), STREAMD_ERROR_NOT_FOUND);
    cr_assert_eq(await_attach(&pair, sources[0], "three.wav"), STREAMD_ERROR_UNSUPPORTED);
    cr_assert_eq(try_attach(&pair, 9999, "hum.wav"), STREAMD_ERROR_ARGUMENT);
    cr_assert_eq(streamd_feeder_detach(feeder, 0), STREAMD_ERROR_STALE_HANDLE);
    cr_assert_eq(streamd_feeder_seek(feeder, sources[0], 0), STREAMD_ERROR_STALE_HANDLE);
    cr_assert_eq(
        streamd_feeder_create(pair.client, &(streamd_feeder_options){.ahead_ms = 5}, &other),
        STREAMD_ERROR_ARGUMENT);
    cr_assert_eq(await_attach(&pair, sources[0], "hum.wav"), STREAMD_OK);
    cr_assert_eq(await_attach(&pair, sources[1], "hum.wav"), STREAMD_OK);
    cr_assert_eq(try_attach(&pair, sources[2], "hum.wav"), STREAMD_ERROR_TOO_MANY_HANDLES);

    ALint buffer, own = (ALint)load_whole("hum.wav");
    alSourcei(sources[0], AL_BUFFER, own);
    alDeleteSources(1, &sources[1]);
    cr_assert_eq(streamd_feeder_pump(feeder), STREAMD_OK);
    alGetSourcei(sources[0], AL_BUFFER, &buffer);
    cr_assert(buffer == own && counters(&pair).sources == 0);

    cr_assert_eq(await_attach(&pair, sources[2], "hum.wav"), STREAMD_OK);
    alGetSourcei(sources[2], AL_BUFFER, &buffer);
    alSourcePlay(sources[2]);
    cr_assert_eq(streamd_feeder_detach(feeder, sources[2]), STREAMD_OK);
    cr_assert(!alIsBuffer((ALuint)buffer) && counters(&pair).memory_bytes == empty);
    pair_close(&pair);
}

static atomic_int allocations_left, outstanding;

static void *allocate(void *user, size_t bytes, size_t alignment)
{
    (void)user;
    if (allocations_left-- == 0)
        return NULL;
    outstanding++;
    return aligned_alloc(alignment, roundup(bytes, alignment));
}

static void release(void *user, void *memory)
{
    (void)user;
    outstanding--;
    free(memory);
}

Test(feeder, it_and_the_player_use_the_games_allocator_which_may_refuse)
{
    scratch_write_wav("assets/hum.wav", 1, SECOND, 1, LOOPBACK_RATE);
    pair_t pair = pair_open(NULL, &threadless), hooked = pair;
    allocations_left = -1;
    hooked.client =
        daemon_client(&pair.daemon, &(streamd_options){sizeof(streamd_options),
                                                       .allocator = {allocate, release, NULL}});
    int before = outstanding;
    for (int allowed = 0; allowed <= 6; allowed++) {
        streamd_player *player = NULL;
        allocations_left = allowed;
        streamd_status status = streamd_feeder_create(hooked.client, NULL, &hooked.feeder);
        if (status == STREAMD_OK)
            status = await_attach(&hooked, pair.source, "hum.wav");
        if (status == STREAMD_OK)
            status = try_queue(&hooked, "hum.wav", true, 0);
        if (status == STREAMD_PENDING)
            WAIT_UNTIL((status = streamd_feeder_poll(hooked.feeder, pair.source)) <= STREAMD_OK);
        if (status == STREAMD_OK)
            status = streamd_player_create(hooked.client, NULL, &player);
        cr_assert_eq(status, allowed < 6 ? STREAMD_ERROR_NO_MEMORY : STREAMD_OK);
        streamd_player_destroy(player);
        streamd_feeder_destroy(hooked.feeder);
        cr_assert_eq(outstanding, before);
    }
    streamd_close(hooked.client);
    pair_close(&pair);
}

Test(feeder, its_own_thread_keeps_ahead_and_gives_pages_back)
{
    scratch_write_wav("assets/music.wav", 1, 20 * SECOND, 2, LOOPBACK_RATE);
    pair_t pair = pair_open(ARGS("--budget", "256K"), &(streamd_feeder_options){.ahead_ms = 2000});
    uint64_t empty = counters(&pair).memory_bytes;
    cr_assert_eq(streamd_feeder_pump(pair.feeder), STREAMD_ERROR_ARGUMENT);
    attach(&pair, "music.wav");
    BOTH(&pair, alSourcePlay(pair.source));
    /* Raising the pitch lengthens the lead, which only the feeder's thread can notice. */
    BOTH(&pair, alSourcef(pair.source, AL_PITCH, 3));
    WAIT_UNTIL(counters(&pair).memory_bytes - empty >= 6 * SECOND * 4);
    for (int i = 0; i < 190; i++)
        compare_slice(&pair);
    cr_assert(pair.heard == 190 && counters(&pair).dry == 0);
    alSourcef(pair.source, AL_PITCH, 1);
    alSourceStop(pair.source);
    WAIT_UNTIL(counters(&pair).memory_bytes - empty < SECOND * 4 / 10 + 4 * (size_t)getpagesize());
    pair_close(&pair);
}
