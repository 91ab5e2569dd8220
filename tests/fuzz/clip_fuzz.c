/* The input is the clip of the stored character. */
#include "base/memory.h"
#include "client/gl/crowd/clip_file.h"
#include "tests/fuzz/fuzz.h"

static void read_clip(const uint8_t *data, size_t size, character_file_t *character)
{
    clip_file_t clip;
    if (clip_file_parse(data, size, character, 0, &character->account, &clip))
        return;
    uint16_t *halves = NEW_ARRAY(uint16_t, size / sizeof *halves);
    for (uint32_t frame = 0; frame < clip.header.frames; frame++)
        clip_file_read_frame(&clip, data, frame, halves);
    free(halves);
    clip_file_free(&clip);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char *stored;
    static size_t bytes;
    if (!stored)
        stored = scratch_keep(file_read(FIXTURE("crowd/version1/model.character"), &bytes));
    character_file_t character;
    CHECK(!character_file_parse(stored, bytes, &character));
    read_clip(data, size, &character);
    character_file_free(&character);
    return 0;
}
