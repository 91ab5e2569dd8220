/* Yields a source's stored bytes in order, a block at a time: its payload, encoded if the source is
 * compact. For one thread at a time. */
#ifndef STREAMD_ASSETS_STREAM_H
#define STREAMD_ASSETS_STREAM_H

#include "daemon/assets/decoder.h"
#include "daemon/assets/source.h"

/* What streams read. Its errors stick, and until it has been checked a block may hold anything. */
typedef struct stream_input {
    reader_t *reader;     /* the asset's own file, or NULL for: */
    cache_reader_t exact; /* the exact cache file of a compact sound */
    bool exact_failed;
    uint64_t exact_fetched;
} stream_input_t;

typedef struct stream {
    stream_input_t *input;
    decoder_t *decoder; /* NULL if the input has no reader */
    uint64_t block_start, block_end;
    uint8_t *block;
    uint64_t payload_start, payload_end; /* of the block, in logical bytes */
    int16_t *pcm;                        /* from which a compact block was encoded */
    size_t buffer_bytes;
} stream_t;

/* Sums of squared samples, from which a signal-to-noise ratio comes. */
typedef struct energy {
    double signal, noise;
} energy_t;

/* Takes over a decoder that has not been used. NULL if memory runs out. */
stream_t *stream_create(stream_input_t *input, decoder_t *decoder);

/* NULL if the file has stopped being a sound, or memory runs out. */
stream_t *stream_open(stream_input_t *input, const source_t *source);
void stream_close(stream_t *stream);

/* The memory that it holds. Like stream_close, it allows NULL. */
size_t stream_bytes(const stream_t *stream);

/* Makes a new stream begin at or shortly before a stored offset. */
void stream_start_near(stream_t *stream, const source_t *source, uint64_t offset);

/* Goes forward to the packet that has `offset`, if that saves encoding those before it. */
void stream_skip(stream_t *stream, const source_t *source, uint64_t offset);

/* Makes room for the block, which must be done before an advance. False if memory runs out. */
bool stream_reserve(stream_t *stream, const source_t *source);

/* Replaces the block with the next one, and returns false if that is empty. With `pad`, a file that
 * ends early is made up to the source's length with silence. */
bool stream_advance(stream_t *stream, const source_t *source, bool pad);

/* Decodes the packets of a compact block from stored offset `from` on, and adds their energy. */
void stream_measure(const stream_t *stream, const source_t *source, uint64_t from,
                    energy_t *energy);

#endif
