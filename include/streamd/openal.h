/* libstreamd-openal: plays sounds from streamd's heap on OpenAL sources, a little at a time. A
 * player has sources of its own. A feeder, further down, serves the game's.
 *
 *     ...with an OpenAL context current, and `boom` registered as a sound:
 *     streamd_player *player;
 *     streamd_player_create(client, NULL, &player);
 *     streamd_play(player, &(streamd_use){.asset = boom, .latency = STREAMD_LATENCY_LOW},
 *                  &(streamd_playback){.position = (float[]){4, 0, -2}}, NULL);
 *     ...once a frame: streamd_flush(client);
 *     streamd_player_destroy(player);
 *
 * Where OpenAL has AL_SOFT_callback_buffer, its mixer reads the heap itself. Elsewhere each voice
 * has a short queue of buffers. The player's own thread starts voices as their bytes arrive and
 * keeps the queues filled, so no voice depends on the game's frame rate.
 *
 * While OpenAL's device is lost, looping and paused voices wait, and all others end. Those that
 * wait go on once the game has reopened the device, with alcReopenDeviceSOFT or alcResetDeviceSOFT.
 *
 * Any thread on which the player's OpenAL context is current may make these calls. They allocate
 * nothing, and wait for neither the daemon nor the player's thread. They do call OpenAL, and take a
 * lock that only they share, so keep them off the mixer's thread. Exceptions are marked.
 *
 * Structs that begin with `size` follow the rules in streamd.h. */
#ifndef STREAMD_OPENAL_H
#define STREAMD_OPENAL_H

#include <streamd/streamd.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct streamd_player streamd_player;

/* One playing of a sound. It is stale for good once it has been stopped or has given way, or its
 * source has gone to another sound. Zero means none. */
typedef struct streamd_voice {
    uint64_t id;
} streamd_voice;

typedef struct streamd_player_options {
    uint32_t size;
    uint32_t max_voices; /* default 64, at most 4096; fewer if OpenAL has fewer sources left */
    uint32_t queue_ms;   /* a voice's queue: at least 4 mixer periods; default 160, 20 to 2000 */
    bool threadless;     /* start no thread: the caller runs streamd_player_pump */
    bool force_queues;   /* use queues even where OpenAL has callback buffers */
} streamd_player_options;

typedef struct streamd_playback {
    uint32_t size;
    int32_t priority;         /* higher is more important */
    const float *position;    /* x, y, z; default: at the listener, wherever that goes */
    uint64_t frame;           /* where to start */
    uint64_t loop_start;      /* as in streamd_motion */
    uint64_t loop_end;        /* exclusive; default: the file's loop points, or the whole sound */
    float gain;               /* 0 means 1: for a computed gain, see streamd_play_at_gain */
    float pitch;              /* default 1, at most 10 */
    float reference_distance; /* AL_REFERENCE_DISTANCE; default 1 */
    bool loop;
    bool paused; /* load, but do not start: to set the source up first, or fade in from silence */
} streamd_playback;

typedef struct streamd_player_counters {
    uint32_t size;
    uint32_t max_voices; /* as OpenAL granted */
    uint32_t voices;     /* loading, playing or paused now */
    uint32_t peak_voices;
    uint64_t stolen;       /* voices that gave way to another */
    uint64_t refused;      /* plays that got ERROR_NO_VOICE */
    uint64_t failed;       /* voices that ended in an error */
    uint64_t dry;          /* gaps in mid-play, for lack of bytes or of pumping */
    uint64_t memory_bytes; /* the player's own, and the samples in its queues; not OpenAL's */
    bool callbacks;        /* whether callback buffers are in use, and so no queues */
} streamd_player_counters;

/* ---- The player ---- */

/* Takes its sources from the current OpenAL context; `options` may be NULL. The context and the
 * client must outlive the player. Allocates, and clears OpenAL's error state. ERROR_ARGUMENT if no
 * context is current; ERROR_NO_VOICE if it has no source left. */
STREAMD_API streamd_status streamd_player_create(streamd_client *client,
                                                 const streamd_player_options *options,
                                                 streamd_player **player);

/* Stops every voice. Waits for the player's thread; no other call on the player may be running. */
STREAMD_API void streamd_player_destroy(streamd_player *player);

/* Does a threadless player's work: call it before mixing each quarter of queue_ms, or more often,
 * from one thread at a time. May allocate. Returns PENDING while some voice lacks the bytes for
 * that long, so an offline mix that pumps until OK is exact. */
STREAMD_API streamd_status streamd_player_pump(streamd_player *player);

STREAMD_API streamd_status streamd_player_get_counters(streamd_player *player,
                                                       streamd_player_counters *counters);

/* ---- Voices ---- */

/* Plays a sound as soon as its first bytes are readable; `playback` and `voice` may be NULL. A use
 * without a box is reported at the position. Sounds may have 1, 2, 4, 6, 7 or 8 channels, and
 * OpenAL positions only those with one.
 *
 * With no voice free, the least important gives way: of the lowest priority, one that does not
 * loop if possible, and the oldest. ERROR_NO_VOICE if all have a higher priority than this one.
 * Otherwise returns as streamd_open_cursor does. A voice that ends needs no further call. */
STREAMD_API streamd_status streamd_play(streamd_player *player, const streamd_use *use,
                                        const streamd_playback *playback, streamd_voice *voice);

/* The same with `gain` in place of the playback's. Here 0 is silence, so it suits a volume setting
 * or a fade. */
STREAMD_API streamd_status streamd_play_at_gain(streamd_player *player, const streamd_use *use,
                                                const streamd_playback *playback, float gain,
                                                streamd_voice *voice);

/* OK while playing or paused; PENDING or DISCONNECTED while waiting for bytes; END once played out.
 * An error is the reason why the voice ended, or ERROR_STALE_HANDLE. The calls below return that
 * same END or error, and do nothing, for a voice that is over. */
STREAMD_API streamd_status streamd_voice_poll(streamd_player *player, streamd_voice voice);

STREAMD_API streamd_status streamd_voice_stop(streamd_player *player, streamd_voice voice);
STREAMD_API streamd_status streamd_voice_set_paused(streamd_player *player, streamd_voice voice,
                                                    bool paused);

/* The voice is silent until the bytes at `frame` are readable. */
STREAMD_API streamd_status streamd_voice_seek(streamd_player *player, streamd_voice voice,
                                              uint64_t frame);

/* With `loop` false the sound plays on to its end. What is queued already is played first. */
STREAMD_API streamd_status streamd_voice_set_loop(streamd_player *player, streamd_voice voice,
                                                  bool loop, uint64_t loop_start,
                                                  uint64_t loop_end);

STREAMD_API streamd_status streamd_voice_set_gain(streamd_player *player, streamd_voice voice,
                                                  float gain);

/* Also tells the daemon how fast the bytes are needed. */
STREAMD_API streamd_status streamd_voice_set_pitch(streamd_player *player, streamd_voice voice,
                                                   float pitch);
STREAMD_API streamd_status streamd_voice_set_position(streamd_player *player, streamd_voice voice,
                                                      float x, float y, float z);

/* The voice's OpenAL source, for its velocity, cone, attenuation or effects. Ask again each time:
 * it is yours only until the next streamd_play. Leave its buffers, looping, offset, pitch and play
 * state to the player. The next sound resets OpenAL 1.1's properties, but no extension's. */
STREAMD_API streamd_status streamd_voice_get_source(streamd_player *player, streamd_voice voice,
                                                    uint32_t *source);

/* ---- The feeder: for sources that the game owns ----
 *
 *     streamd_feeder *feeder;
 *     streamd_feeder_create(client, NULL, &feeder);
 *     ...in place of setting AL_BUFFER, and again each frame while it is PENDING:
 *     if (streamd_feeder_attach(feeder, source, &(streamd_use){.asset = boom}) == STREAMD_OK)
 *         alSourcePlay(source);
 *
 * The source gets a static buffer of the sound's full length, of which only the start and the part
 * that is about to be mixed are in memory. So the game plays, pauses, stops, loops, pitches and
 * queries it with OpenAL's own calls. The file's loop points are the buffer's. Do not give that
 * buffer to another source. streamd_feeder_queue is the way for an OpenAL that cannot map buffers.
 *
 * Any thread on which the feeder's context is current, except the mixer's, may make these calls.
 * None waits for the daemon. They share a lock, and may wait while the feeder's thread copies for
 * that same source. They leave OpenAL's error state alone, unless OpenAL runs out of memory. */

typedef struct streamd_feeder streamd_feeder;

typedef struct streamd_feeder_options {
    uint32_t size;
    uint32_t max_sources; /* attached at once; default 256, at most 4096 */
    uint32_t ahead_ms;    /* how much is kept ahead of a source; default 300, 100 to 10,000 */
    bool threadless;      /* start no thread: the caller runs streamd_feeder_pump */
} streamd_feeder_options;

typedef struct streamd_feeder_counters {
    uint32_t size;
    uint32_t sources; /* attached or pending now */
    uint64_t dry;     /* gaps: a source reached frames that were not there, and played silence */
    uint64_t memory_bytes; /* the feeder's own, and the samples in memory */
} streamd_feeder_counters;

/* `options` may be NULL. The current OpenAL context and the client must outlive the feeder.
 * Allocates. ERROR_ARGUMENT if no context is current. */
STREAMD_API streamd_status streamd_feeder_create(streamd_client *client,
                                                 const streamd_feeder_options *options,
                                                 streamd_feeder **feeder);

/* Detaches every source. Waits for the feeder's thread; no other call on it may be running. */
STREAMD_API void streamd_feeder_destroy(streamd_feeder *feeder);

/* Stops the source and gives it the sound. OK means that alSourcePlay will start it at once, now
 * and at any later time. PENDING or DISCONNECTED leaves the source empty: repeat the call, which
 * counts as the same use. A use without a box is reported at the source's position, unless that is
 * relative or the origin. Allocates; OpenAL Soft 1.25 also clears the sound's whole length.
 *
 * ERROR_TOO_MANY_HANDLES past max_sources. ERROR_UNSUPPORTED if this OpenAL cannot map buffers, as
 * OpenAL Soft can since 1.19, and for a sound of 2 GiB or more, or with other than 1, 2, 4, 6, 7 or
 * 8 channels. Otherwise errors are a cursor's, and leave it detached. */
STREAMD_API streamd_status streamd_feeder_attach(streamd_feeder *feeder, uint32_t source,
                                                 const streamd_use *use);

/* Stops the source and plays the sound on it from `frame`, through a queue of buffers. Call it
 * once: the source starts by itself when the bytes arrive. `motion` may be NULL, and its speed is
 * taken from AL_PITCH. The game may set any property but AL_LOOPING and the offsets, and may pause
 * and resume the source. Stop it with streamd_feeder_detach: after alSourceStop it would go on.
 * Allocates. Returns as streamd_feeder_poll does, and an error leaves it detached. */
STREAMD_API streamd_status streamd_feeder_queue(streamd_feeder *feeder, uint32_t source,
                                                const streamd_use *use,
                                                const streamd_motion *motion, uint64_t frame);

/* Sets AL_SAMPLE_OFFSET once the frames there are in memory. While it is PENDING or DISCONNECTED
 * the source goes on as it was: repeat the call. Setting an offset yourself also works, but is
 * silent until the feeder has noticed and loaded. ERROR_ARGUMENT past the sound's end.
 * A queue is emptied at once instead, and plays from there when it can, even if it was paused. */
STREAMD_API streamd_status streamd_feeder_seek(streamd_feeder *feeder, uint32_t source,
                                               uint64_t frame);

/* OK if the source had all that it needs at the last look; PENDING or DISCONNECTED if it waits for
 * bytes. After an error it plays on with silence for what is missing, until it is attached again;
 * only ERROR_NO_ROOM is retried. A queue stops at an error, and gives END once it has played out.
 * ERROR_STALE_HANDLE if the source is not attached. */
STREAMD_API streamd_status streamd_feeder_poll(streamd_feeder *feeder, uint32_t source);

/* Stops and empties the source, and frees its buffer. Call it before deleting a source. One that is
 * given another buffer is detached by itself. So is a deleted one, but a query of the feeder's
 * thread may then set AL_INVALID_NAME. ERROR_STALE_HANDLE if the source is not attached. */
STREAMD_API streamd_status streamd_feeder_detach(streamd_feeder *feeder, uint32_t source);

/* Does a threadless feeder's work: call it before mixing each 50 ms, or more often. Returns PENDING
 * while some source waits for bytes, so an offline mix that pumps until OK is exact. */
STREAMD_API streamd_status streamd_feeder_pump(streamd_feeder *feeder);

STREAMD_API streamd_status streamd_feeder_get_counters(streamd_feeder *feeder,
                                                       streamd_feeder_counters *counters);

#ifdef __cplusplus
}
#endif

#endif
