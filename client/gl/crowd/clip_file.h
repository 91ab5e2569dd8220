/* Reads a baked clip from untrusted bytes. The small tables are copied at once, and the frames one
 * at a time, so that a long clip can be spread over several updates. */
#ifndef STREAMD_CROWD_CLIP_FILE_H
#define STREAMD_CROWD_CLIP_FILE_H

#include "client/gl/crowd/character_file.h"
#include "schema/clip.h"

typedef struct clip_file {
    account_t *account;
    clip_header_t header;
    clip_root_t *roots;
    clip_event_t *events;
    bool moves; /* has any root motion */
} clip_file_t;

/* Checks the bytes as clip `index` of the character. Returns NULL, or what is wrong; then there is
 * nothing to free. */
const char *clip_file_parse(const void *bytes, size_t size, const character_file_t *character,
                            uint32_t index, account_t *account, clip_file_t *file);
void clip_file_free(clip_file_t *file);

/* Checks a frame of the bytes that were parsed, and copies it unless `halves` is NULL. Returns
 * NULL, or what is wrong. */
const char *clip_file_read_frame(const clip_file_t *file, const void *bytes, uint32_t frame,
                                 uint16_t *halves);

#endif
