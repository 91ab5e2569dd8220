/* Formats of sound that games have and streamd does not decode, so that messages can name them. */
#ifndef STREAMD_ASSETS_SOUND_UNDECODED_H
#define STREAMD_ASSETS_SOUND_UNDECODED_H

#include "daemon/assets/reader.h"

/* Such as "tracker music", by the name's extension; NULL for any other name. */
const char *undecoded_sound_kind(const char *name);

/* By the file's signature: the rest of a message that begins with its name, or NULL. */
const char *undecoded_sound_problem(reader_t *reader);

#endif
