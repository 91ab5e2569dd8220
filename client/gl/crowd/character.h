/* A loaded character: its file's tables, to which attachments are appended. */
#ifndef STREAMD_CROWD_CHARACTER_H
#define STREAMD_CROWD_CHARACTER_H

#include "client/gl/crowd/character_file.h"

#include <stdatomic.h>
#include <streamd/crowd.h>

struct streamd_character {
    character_file_t file; /* its account has all the character's memory */
    char *name;
    size_t folder_length; /* of the name, with the last slash */
    uint64_t content;     /* as in streamd_info; zero if the game fetched the bytes */
    float (*pivots)[3];   /* of each bone; see blend.h */
    float span;           /* the longest way from a root through the joints to a vertex */

    streamd_attachment *attachments; /* copies, for the next bake */
    uint32_t attachment_count;
    float attachment_reach; /* the furthest that an attachment sticks out from its socket */

    atomic_bool reported; /* one of its crowds counts its memory */
};

/* As streamd_character_parse. */
streamd_status character_make(streamd_allocator allocator, const char *name, const void *bytes,
                              size_t size, streamd_character **character, const char **problem);

/* All of an asset, which may be empty, once it is ready. */
streamd_status character_pin(streamd_client *client, streamd_handle handle, streamd_span *span);
uint64_t character_content(streamd_client *client, streamd_handle handle);

/* Fills a frame's worth of texels, as crowd.h describes for streamd_crowd_source. */
void character_write_skeleton(const streamd_character *character, uint16_t *halves);

/* Takes over the numbers and attachments of an older bake. After a failure the character can only
 * be destroyed. In inherit.c. */
streamd_status character_inherit(streamd_character *character, const streamd_character *old,
                                 const char **problem);

static inline bool character_has(const streamd_character *character, character_table_t table,
                                 int index)
{
    return index >= 0 && (uint32_t)index < character_rows(&character->file, table) &&
           (table != CHARACTER_SOCKETS || character->file.sockets[index].bone != CHARACTER_NONE);
}

/* A bone and those below it, as in streamd_crowd_instance. */
static inline uint32_t character_layer_bones(const character_file_t *file, uint32_t first)
{
    const character_bone_t *bone = &file->bones[first];
    uint32_t anchor = bone->parent == CHARACTER_NONE ? 0 : bone->parent + 1;
    return first | (bone->end - 1) << 8 | anchor << 16;
}

#endif
