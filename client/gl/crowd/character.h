/* A loaded character: its file's tables, to which attachments are appended. */
#ifndef STREAMD_CROWD_CHARACTER_H
#define STREAMD_CROWD_CHARACTER_H

#include "client/gl/crowd/character_file.h"

#include <streamd/crowd.h>

struct streamd_character {
    character_file_t file;
    char *folder;           /* of its asset name: empty, or ending in a slash */
    float attachment_reach; /* the furthest that an attachment sticks out from its socket */
};

static inline bool character_has(const streamd_character *character, character_table_t table,
                                 int index)
{
    return index >= 0 && (uint32_t)index < character_rows(&character->file, table);
}

#endif
