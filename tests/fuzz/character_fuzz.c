#include "client/gl/crowd/character_file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    character_file_t file;
    if (character_file_parse(data, size, &file))
        return 0;
    for (uint32_t i = 0; i < character_rows(&file, CHARACTER_INDICES); i++)
        CHECK(file.indices[i] < character_rows(&file, CHARACTER_VERTICES));
    for (uint32_t i = 0; i < character_rows(&file, CHARACTER_BONES); i++)
        CHECK(strlen(file.text + file.bones[i].name) < character_rows(&file, CHARACTER_TEXT));
    for (uint32_t i = 0; i < character_rows(&file, CHARACTER_CLIPS); i++)
        CHECK(strlen(file.text + file.clips[i].name) < character_rows(&file, CHARACTER_TEXT));
    character_file_free(&file);
    return 0;
}
