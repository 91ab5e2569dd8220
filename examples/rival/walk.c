/* A game that acts out a trace at 60 frames a second, and prints how many plays were late. A play
 * is late if its OpenAL source has not been started when its latency has passed. */
#include "base/clock.h"
#include "base/memory.h"
#include "examples/rival/audio.h"

#include <AL/al.h>
#include <AL/alc.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    FRAME_US = 16667,
    APPROACH_US = 2000000,
    RATE = 48000
};

/* Something to do to a voice later. */
typedef struct reminder {
    int64_t due_us;
    uint64_t voice;
    bool stop; /* or else see whether it has started */
} reminder_t;

typedef struct game {
    const trace_t *trace;
    audio_t *audio;
    int64_t zero_us; /* when the trace's clock read zero */
    size_t next_event, next_approach;
    float listener[3];
    reminder_t *reminders;
    size_t reminder_count, reminder_capacity;
    unsigned long late_starts;
} game_t;

static void remind(game_t *game, reminder_t reminder)
{
    RESERVE(game->reminders, game->reminder_capacity, game->reminder_count + 1);
    game->reminders[game->reminder_count++] = reminder;
}

static void play(game_t *game, const trace_event_t *use)
{
    int64_t now = clock_now_us();
    uint64_t voice = audio_play(game->audio, use);
    if (voice)
        remind(game, (reminder_t){now + audio_latency_us(use), voice, false});
    if (voice && use->duration_us)
        remind(game, (reminder_t){game->zero_us + use->time_us + use->duration_us, voice, true});
}

static void act(game_t *game, const trace_event_t *event)
{
    if (event->type == TRACE_ENTER)
        audio_change_zone(game->audio, ZONE_ENTER, event->context);
    if (event->type == TRACE_LEAVE)
        audio_change_zone(game->audio, ZONE_LEAVE, event->context);
    if (event->type == TRACE_VIEWER)
        alListenerfv(AL_POSITION, memcpy(game->listener, event->box.min, sizeof game->listener));
    if (event->type == TRACE_USE)
        play(game, event);
}

static void run_frame(game_t *game)
{
    const trace_event_t *events = game->trace->events;
    size_t count = game->trace->event_count;
    int64_t now = clock_now_us() - game->zero_us;
    for (; game->next_approach < count; game->next_approach++) {
        const trace_event_t *event = &events[game->next_approach];
        if (event->time_us > now + APPROACH_US)
            break;
        if (event->type == TRACE_ENTER)
            audio_change_zone(game->audio, ZONE_APPROACH, event->context);
    }
    while (game->next_event < count && events[game->next_event].time_us <= now)
        act(game, &events[game->next_event++]);
    audio_end_frame(game->audio, game->listener);
}

/* Returns when the next one is due. */
static int64_t run_reminders(game_t *game)
{
    int64_t now = clock_now_us(), next = INT64_MAX;
    for (size_t i = game->reminder_count; i-- > 0;) {
        reminder_t reminder = game->reminders[i];
        if (reminder.due_us > now) {
            next = MIN(next, reminder.due_us);
            continue;
        }
        if (reminder.stop)
            audio_stop(game->audio, reminder.voice);
        else
            game->late_starts += audio_is_waiting(game->audio, reminder.voice);
        game->reminders[i] = game->reminders[--game->reminder_count];
    }
    return next;
}

static void run(game_t *game)
{
    int64_t frame_us = clock_now_us();
    game->zero_us = frame_us - game->trace->events[0].time_us;
    while (game->next_event < game->trace->event_count || game->reminder_count > 0) {
        if (clock_now_us() >= frame_us) {
            run_frame(game);
            frame_us = MAX(frame_us + FRAME_US, clock_now_us());
        }
        int64_t reminder_us = run_reminders(game);
        clock_sleep_until_us(MIN(frame_us, reminder_us));
    }
}

int main(int count, char **arguments)
{
    if (count < 2)
        errx(2, "name a trace to play; scripts/rival.sh shows how");
    failure_t failure;
    trace_t *trace = trace_read(arguments[1], &failure);
    if (!trace)
        errx(1, "%s", failure.text);
    ALCdevice *device = alcOpenDevice(NULL);
    ALCcontext *context =
        device ? alcCreateContext(device, (const ALCint[]){ALC_FREQUENCY, RATE, 0}) : NULL;
    if (!context || !alcMakeContextCurrent(context))
        errx(1, "OpenAL has no device: set ALSOFT_DRIVERS=null");

    game_t game = {.trace = trace, .audio = audio_open((const char *const *)arguments + 2)};
    run(&game);
    audio_faults_t faults = audio_close(game.audio);
    printf("plays %zu\nlate %lu\ngaps %lu\n", trace->use_count,
           game.late_starts + (unsigned long)faults.failed, (unsigned long)faults.gaps);

    alcMakeContextCurrent(NULL);
    alcDestroyContext(context);
    alcCloseDevice(device);
    free(game.reminders);
    trace_free(trace);
    return 0;
}
