#include "client/gl/crowd/clip_file.h"

#include <assert.h>

static const char damaged[] = "the clip file is damaged; bake it again";

static const char *read_header(const void *bytes, size_t size, const character_clip_t *listed,
                               uint32_t bones, clip_header_t *header)
{
    static const char cut[] = "the clip file is cut short; copy or bake it again";
    size_t magic = sizeof header->magic;
    if (size > 0 && memcmp(bytes, CLIP_MAGIC, size < magic ? size : magic) != 0)
        return "the file is not a baked clip; make one with streamd-bake animation";
    if (size < sizeof *header)
        return cut;
    memcpy(header, bytes, sizeof *header);
    if (header->version != CLIP_VERSION)
        return "the clip file is of another version; update streamd, or bake it again";
    if (header->stamp != listed->stamp)
        return "the clip is not from the same bake as the character; load the character again, "
               "or copy all files of one bake";
    if (header->bones != bones || header->frames != listed->frames ||
        header->duration != listed->duration || header->events > CLIP_MAX_EVENTS ||
        !floats_are_finite(header->min, 3) || !floats_are_finite(header->max, 3))
        return damaged;
    uint64_t expected = clip_frame_offset(header, header->frames);
    if (size < expected)
        return cut;
    return size > expected ? damaged : NULL;
}

static const char *read_tables(const char *bytes, uint32_t known_events, clip_file_t *file)
{
    const clip_header_t *header = &file->header;
    size_t root_bytes = header->frames * sizeof(clip_root_t);
    size_t event_bytes = header->events * sizeof(clip_event_t);
    file->roots = account_new(file->account, 1, root_bytes);
    file->events = account_new(file->account, 1, event_bytes);
    if (!file->roots || !file->events)
        return parse_no_memory;
    memcpy(file->roots, bytes + sizeof *header, root_bytes);
    memcpy(file->events, bytes + sizeof *header + root_bytes, event_bytes);

    for (uint32_t i = 0; i < header->frames; i++) {
        clip_root_t root = file->roots[i];
        if (!isfinite(root.x) || !isfinite(root.z) || !isfinite(root.yaw))
            return damaged;
        file->moves |= root.x != 0 || root.z != 0 || root.yaw != 0;
    }
    float earlier = 0;
    for (uint32_t i = 0; i < header->events; i++) {
        clip_event_t event = file->events[i];
        if (!(event.time >= earlier && event.time <= header->duration) ||
            event.event >= known_events)
            return damaged;
        earlier = event.time;
    }
    return NULL;
}

const char *clip_file_parse(const void *bytes, size_t size, const character_file_t *character,
                            uint32_t index, account_t *account, clip_file_t *file)
{
    assert(index < character_rows(character, CHARACTER_CLIPS));
    *file = (clip_file_t){.account = account};
    const char *problem = read_header(bytes, size, &character->clips[index],
                                      character_rows(character, CHARACTER_BONES), &file->header);
    if (!problem)
        problem = read_tables(bytes, character_rows(character, CHARACTER_EVENTS), file);
    if (problem)
        clip_file_free(file);
    return problem;
}

void clip_file_free(clip_file_t *file)
{
    account_free(file->account, file->roots);
    account_free(file->account, file->events);
    *file = (clip_file_t){0};
}

const char *clip_file_read_frame(const clip_file_t *file, const void *bytes, uint32_t frame,
                                 uint16_t *halves)
{
    assert(frame < file->header.frames);
    size_t count = (size_t)file->header.bones * CLIP_HALVES_PER_BONE;
    const char *frame_bytes = (const char *)bytes + clip_frame_offset(&file->header, frame);
    if (halves)
        memcpy(halves, frame_bytes, count * sizeof *halves);
    bool finite = true;
    for (size_t i = 0; i < count; i++) {
        uint16_t half;
        memcpy(&half, frame_bytes + i * sizeof half, sizeof half);
        finite &= half_is_finite(half);
    }
    return finite ? NULL : damaged;
}
