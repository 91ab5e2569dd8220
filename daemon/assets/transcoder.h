/* Serves a source that is not in the cache, and puts it there on the way.
 *
 * The filler is a stream that goes from the start in order, and all that it yields is written to a
 * partial cache file. Reads behind it come from that file, and reads a little ahead drive it on. A
 * read far ahead, or any read when there is no cache, goes to the seeker, a second stream that is
 * opened afresh for every seek. Streams are large, so few are kept between calls; the partial file
 * outlives its filler, and a new one goes on from its end. Calls on one source take turns. */
#ifndef STREAMD_ASSETS_TRANSCODER_H
#define STREAMD_ASSETS_TRANSCODER_H

#include "daemon/assets/decoder.h"
#include "daemon/assets/source.h"

/* An idle transcoder is worth keeping this long. */
#define TRANSCODER_KEEP_US 3000000

/* Takes over a new source's decoder and its reader, within the caller's turn. With `whole`, decodes
 * everything now, and so learns the true length. Adds what it read from the disk to `*fetched`. */
streamd_status transcoder_start(source_t *source, decoder_t *decoder, bool whole, uint64_t *fetched,
                                failure_t *failure);

/* Takes over the exact cache file from which a new compact source is to be encoded. */
void transcoder_start_from_exact(source_t *source, const cache_reader_t *file);

/* These two return PENDING if the source has changed its way meanwhile: call again. */
streamd_status transcoder_read(source_t *source, uint64_t offset, const struct iovec *parts,
                               int count, failure_t *failure);
streamd_status transcoder_prepare(source_t *source, failure_t *failure);

/* The `destroy` of the pool of transcoders. */
void transcoder_destroy(void *item);

#endif
