/* Turns a file into its payload, a block at a time: 16-bit PCM for a sound, or else its own bytes.
 * Read errors are left for reader_check, and failed allocations for memory_failed_since: an open
 * then returns NULL, and a sound seems to end early. For one thread at a time. */
#ifndef STREAMD_ASSETS_DECODER_H
#define STREAMD_ASSETS_DECODER_H

#include "daemon/assets/reader.h"
#include "daemon/core/types/vocabulary.h"

#define DECODER_UNKNOWN_BYTES UINT64_MAX

/* What a file's header says. */
typedef struct payload_info {
    asset_format_t format; /* `bytes` is only a claim, or unknown, unless `verbatim` */
    bool verbatim;         /* the payload is in the file as it is, from `start` on */
    uint64_t start;
} payload_info_t;

typedef struct decoder {
    payload_info_t payload;
    bool ran_short;         /* the file ended before its payload did */
    uint32_t file_channels; /* more than the payload has, if it is mixed down */
    uint64_t block_start, block_end;
    uint8_t *block;
    reader_cursor_t cursor;
    struct sound *sound;
} decoder_t;

/* NULL if the file is not a sound. With `strict`, formats that have no real signature, and that
 * other data can therefore pass for, do not count. The reader is borrowed. */
decoder_t *decoder_open_sound(reader_t *reader, bool strict);

/* Makes a new decoder give the mean of a sound's channels. False if it has only one, or is no
 * sound. */
bool decoder_mix_down(decoder_t *decoder);

/* Why decoder_open_sound refused the file: the rest of a message that begins with its name. */
const char *decoder_problem(reader_t *reader);

/* Another decoder for a sound whose format is known, which spares measuring it. */
decoder_t *decoder_reopen(reader_t *reader, const asset_format_t *format);

/* Whether what version 1.0 cached for this sound is right. It cut some MP3s and Ogg chains short,
 * left out loop tags, and kept Vorbis's order of channels. Costs as much as an open. */
bool decoder_agrees(reader_t *reader, const asset_format_t *cached);

/* The payload is the whole file. */
decoder_t *decoder_open_bytes(reader_t *reader, streamd_kind kind);

void decoder_close(decoder_t *decoder);

/* About how much memory it takes once it has begun, without its reader. Zero for NULL. */
size_t decoder_bytes(const decoder_t *decoder);

/* Makes a new decoder begin at or shortly before `offset`. Seeks on a used one are not exact. */
void decoder_start_near(decoder_t *decoder, uint64_t offset);

/* Makes room for the block, after which an advance always goes forward. False if memory runs out.
 */
bool decoder_reserve(decoder_t *decoder);

/* Replaces the block with the next one, which is empty at the end. With `pad`, a file that ends
 * early is made up to payload.format.bytes with silence. */
void decoder_advance(decoder_t *decoder, bool pad);

/* Takes what has been decoded so far for the whole payload, whatever the header claimed. */
void decoder_end_here(decoder_t *decoder);

#endif
