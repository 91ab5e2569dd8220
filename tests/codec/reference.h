/* A slow decoder of compact packets that follows docs/compact.md bit by bit, and shares no code
 * with codec/. */
#ifndef STREAMD_TESTS_CODEC_REFERENCE_H
#define STREAMD_TESTS_CODEC_REFERENCE_H

#include <stdint.h>

/* Decodes one whole packet of `frames` frames. */
void reference_decode(const uint8_t *packet, unsigned frames, unsigned channels, int16_t *pcm);

#endif
