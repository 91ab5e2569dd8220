/* Turns a file into its payload, a block at a time: 16-bit PCM for a sound, or else its own bytes.
 * Read errors are left for reader_check. For one thread at a time. */
#ifndef STREAMD_ASSETS_DECODER_H
#define STREAMD_ASSETS_DECODER_H

#include "daemon/assets/reader.h"
#include "daemon/core/types/vocabulary.h"

#include <sndfile.h>

#define DECODER_UNKNOWN_BYTES UINT64_MAX

/* What a file's header says. */
typedef struct payload_info {
    asset_format_t format; /* `bytes` is only a claim, or unknown, unless `verbatim` */
    bool verbatim;         /* the payload is in the file as it is, from `start` on */
    uint64_t start;
} payload_info_t;

typedef struct decoder {
    payload_info_t payload;
    bool ran_short; /* the file ended before its payload did */
    uint64_t block_start, block_end;
    uint8_t *block;
    reader_cursor_t cursor;
    SNDFILE *sound;
    sf_count_t last_exact_frame; /* that a seek can reach */
} decoder_t;

/* NULL if the file is not a sound. With `strict`, formats that have no real signature, and that
 * other data can therefore pass for, do not count. The reader is borrowed. */
decoder_t *decoder_open_sound(reader_t *reader, bool strict);

/* The payload is the whole file. */
decoder_t *decoder_open_bytes(reader_t *reader, streamd_kind kind);

void decoder_close(decoder_t *decoder);

/* Makes a new decoder begin at or shortly before `offset`. Seeks on a used one are not exact. */
void decoder_start_near(decoder_t *decoder, uint64_t offset);

/* Replaces the block with the next one, which is empty at the end. With `pad`, a file that ends
 * early is made up to payload.format.bytes with silence. */
void decoder_advance(decoder_t *decoder, bool pad);

/* Takes what has been decoded so far for the whole payload, whatever the header claimed. */
void decoder_end_here(decoder_t *decoder);

#endif
