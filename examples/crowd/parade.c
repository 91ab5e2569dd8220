#include "examples/crowd/parade.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#define LIVELY_CLIPS "@(idle|idle_loop|walk*|run|running_a|cheer|dance*|wave|1h_melee*|sword_idle)"
#define SECONDS_PER_CLIP 4
#define FADE_SECONDS 0.3F
#define ARMS_DOWN 0.7F /* of the width of the bind pose */

static float chance(parade_t *parade)
{
    return (float)erand48(parade->random);
}

static void choose_clips(parade_t *parade, const char *pattern)
{
    const streamd_character *character = streamd_crowd_character(parade->crowd);
    streamd_character_clip clip = {0};
    for (int i = 0; streamd_character_get_clip(character, i, &clip) == STREAMD_OK; i++)
        if (parade->clip_count < PARADE_MAX_CLIPS &&
            fnmatch(pattern, clip.name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            parade->clips[parade->clip_count++] = i;
}

static void pick_clip(parade_t *parade, streamd_member member, float start)
{
    streamd_clip_play play = {.clip = parade->clips[nrand48(parade->random) % parade->clip_count],
                              .speed = 0.85F + 0.3F * chance(parade),
                              .start = start,
                              .fade = FADE_SECONDS,
                              .latency = STREAMD_LATENCY_MED};
    streamd_crowd_play(parade->crowd, member, &play);
    if (parade->wave >= 0 && parade->chest >= 0 && chance(parade) < 0.15F) {
        play.clip = parade->wave;
        play.mode = STREAMD_CLIP_ONCE;
        play.start = 0;
        streamd_crowd_play_layer(parade->crowd, member, &play, parade->chest, 1);
    }
}

static void line_up(parade_t *parade, bool tinted)
{
    static const float tints[][4] = {
        {1, 0.35F, 0.3F, 1}, {0.4F, 0.6F, 1, 1}, {1, 0.85F, 0.35F, 1}, {1, 1, 1, 1}};
    unsigned files = (unsigned)ceil(sqrt(parade->count));
    parade->field = (float)files * parade->size;
    for (unsigned i = 0; i < parade->count; i++) {
        unsigned rank = i / files;
        streamd_placement place = {0};
        place.position[0] =
            ((float)(i % files) + 0.5F * chance(parade)) * parade->size - parade->field / 2;
        place.position[2] =
            parade->field / 2 - ((float)rank + 0.5F * chance(parade)) * parade->size;
        place.heading = 0.3F * (chance(parade) - 0.5F);
        streamd_crowd_add(parade->crowd, &place, &parade->members[i]);
        if (tinted)
            streamd_crowd_tint(parade->crowd, parade->members[i], tints[i % files * 4 / files]);
        pick_clip(parade, parade->members[i], SECONDS_PER_CLIP * chance(parade));
    }
}

bool parade_begin(parade_t *parade, streamd_crowd *crowd, unsigned count, const char *pattern,
                  bool tinted, failure_t *failure)
{
    const streamd_character *character = streamd_crowd_character(crowd);
    streamd_character_info info = {0};
    streamd_character_get_info(character, &info);
    *parade = (parade_t){
        .crowd = crowd,
        .members = NEW_ARRAY(streamd_member, count),
        .count = count,
        .wave = streamd_character_find_clip(character, "Wave"),
        .chest = streamd_character_find_socket(character, "chest"),
        .size = fmaxf(ARMS_DOWN * info.extent[0], fmaxf(info.extent[1], info.extent[2]))};
    choose_clips(parade, pattern ? pattern : LIVELY_CLIPS);
    if (parade->clip_count == 0 && pattern)
        return FAIL(failure, "no clip matches \"%s\"; streamd-bake --json lists them", pattern);
    if (parade->clip_count == 0)
        choose_clips(parade, "*");
    line_up(parade, tinted);
    return true;
}

/* Whoever walks off the field comes back on the other side. */
static void keep_on_field(parade_t *parade, streamd_member member)
{
    streamd_member_state state = {0};
    streamd_crowd_get_state(parade->crowd, member, &state);
    streamd_placement place = {.position = {remainderf(state.position[0], parade->field), 0,
                                            remainderf(state.position[2], parade->field)},
                               .heading = state.heading};
    streamd_crowd_place(parade->crowd, member, &place);
}

bool parade_update(parade_t *parade, float seconds, failure_t *failure)
{
    parade->turns += seconds * (float)parade->count / SECONDS_PER_CLIP;
    for (unsigned due = (unsigned)parade->turns; due > 0; due--, parade->turns--)
        pick_clip(parade, parade->members[parade->next++ * 7919UL % parade->count], 0);
    streamd_crowd_update(parade->crowd, seconds);
    for (unsigned i = 0; i < parade->count; i++)
        keep_on_field(parade, parade->members[i]);

    streamd_crowd_event event = {0};
    while (streamd_crowd_next_event(parade->crowd, &event))
        parade->events++;
    for (unsigned i = 0; i < parade->clip_count; i++) {
        const char *problem;
        if (streamd_crowd_poll_clip(parade->crowd, parade->clips[i], &problem) < 0)
            return FAIL(failure, "a clip cannot be played: %s", problem);
    }
    return true;
}

void parade_end(parade_t *parade)
{
    free(parade->members);
}
