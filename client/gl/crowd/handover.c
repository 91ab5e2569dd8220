/* Moves a crowd's members from one bake to the next. Clips have the same numbers in both, and parts
 * and bones are matched by name. */
#include "client/gl/crowd/crowd.h"

typedef struct matches {
    uint32_t parts[CHARACTER_MAX_PARTS]; /* for each new part, the old one */
    uint32_t bones[CHARACTER_MAX_BONES]; /* for each old bone, the new one */
} matches_t;

static void find_matches(const character_file_t *from, const character_file_t *to,
                         matches_t *matches)
{
    memset(matches, 0xff, sizeof *matches);
    for (uint32_t part = 0; part < character_rows(to, CHARACTER_PARTS); part++)
        for (uint32_t old = character_rows(from, CHARACTER_PARTS); old--;)
            if (!strcmp(to->text + to->parts[part].name, from->text + from->parts[old].name))
                matches->parts[part] = old;
    for (uint32_t old = 0; old < character_rows(from, CHARACTER_BONES); old++)
        for (uint32_t bone = character_rows(to, CHARACTER_BONES); bone--;)
            if (!strcmp(to->text + to->bones[bone].name, from->text + from->bones[old].name))
                matches->bones[old] = bone;
}

/* The track stays the same share of the way through its clip. */
static void move_track(track_t *track, clip_set_t *set)
{
    if (!track->clip)
        return;
    pool_clip_t *clip = &set->clips[track->clip->index];
    double had = track->clip->duration;
    if (clip->duration != had)
        track->time = had > 0 ? track->time / had * clip->duration : 0;
    track->clip = clip;
    clip->users++;
}

/* False if the layer's bone is gone. */
static bool move_layer(uint32_t *layer_bones, const character_file_t *to, const matches_t *matches)
{
    uint32_t first = matches->bones[*layer_bones & 0xff];
    *layer_bones = first == CHARACTER_NONE ? 0 : character_layer_bones(to, first);
    return first != CHARACTER_NONE;
}

/* What the game showed or hid stays so, and the other parts follow the new bake. */
static part_set_t move_parts(const part_set_t *shown, const crowd_bake_t *from,
                             const crowd_bake_t *to, const matches_t *matches)
{
    part_set_t parts = to->parts;
    for (uint32_t part = 0; part < character_rows(&to->character->file, CHARACTER_PARTS); part++) {
        uint32_t old = matches->parts[part];
        if (old != CHARACTER_NONE && part_set_has(shown, old) != part_set_has(&from->parts, old))
            part_set_put(&parts, part, part_set_has(shown, old));
    }
    return parts;
}

static void move_member(streamd_crowd *crowd, uint32_t slot, const crowd_bake_t *from,
                        const matches_t *matches)
{
    const crowd_bake_t *to = &crowd->bake;
    member_t *member = &crowd->members[slot];
    member_extras_t *extras = &crowd->extras[slot];
    if (!move_layer(&member->layer_bones, &to->character->file, matches)) {
        member->layer.clip = NULL;
        member->layer_weight = 0;
    }
    if (!move_layer(&extras->layer_bones, &to->character->file, matches))
        extras->layer.track.clip = NULL;
    move_track(&member->base, to->clips);
    move_track(&member->fading, to->clips);
    move_track(&member->layer, to->clips);
    move_track(&extras->base.track, to->clips);
    move_track(&extras->layer.track, to->clips);
    extras->parts = member->dressed ? move_parts(&extras->parts, from, to, matches) : to->parts;
    member_set_sphere(crowd, slot);
}

void crowd_take_bake(streamd_crowd *crowd, crowd_bake_t *next)
{
    crowd_bake_t old = crowd->bake;
    crowd->bake = *next;
    *next = (crowd_bake_t){0};
    crowd->bake.clips->checked_bytes += old.clips->checked_bytes;
    for (uint32_t i = 0; i < old.clips->count; i++)
        crowd->bake.clips->clips[i].users = 0;

    matches_t matches;
    find_matches(&old.character->file, &crowd->bake.character->file, &matches);
    for (uint32_t slot = 0; slot < crowd->slots_used; slot++)
        if (crowd->members[slot].generation & 1)
            move_member(crowd, slot, &old, &matches);
    crowd_bake_close(&old, &crowd->account);
}
