/* The input is the clip of the stored character. */
#include "base/memory.h"
#include "client/gl/crowd/clip_file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static character_file_t character;
    if (!character.text) {
        size_t bytes;
        char *stored = scratch_keep(file_read(FIXTURE("crowd/version1/model.character"), &bytes));
        CHECK(!character_file_parse(stored, bytes, &character));
    }
    clip_file_t clip;
    if (clip_file_parse(data, size, &character, 0, &character.account, &clip))
        return 0;
    uint16_t *halves = NEW_ARRAY(uint16_t, size / sizeof *halves);
    for (uint32_t frame = 0; frame < clip.header.frames; frame++)
        clip_file_read_frame(&clip, data, frame, halves);
    free(halves);
    clip_file_free(&clip);
    return 0;
}
