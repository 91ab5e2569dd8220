/* Turns a compact sound's packets in the heap into 16-bit PCM. A packet is first copied to the
 * stack, and decoded only once that copy is known to be whole, so the decoder never sees bytes that
 * are moving. */
#ifndef STREAMD_CLIENT_DECODE_H
#define STREAMD_CLIENT_DECODE_H

#include "client/blocks.h"
#include "codec/codec.h"

/* A cursor's decoder, which spares a read the start of the packet that the last one ended in. */
typedef struct saved_decoder {
    atomic_bool borrowed;
    uint64_t binding; /* of the content that `state` is for */
    codec_state_t state;
} saved_decoder_t;

/* NULL if another thread has it, which only a thread with a stale handle can. The samples are the
 * same without it. */
static inline codec_state_t *decoder_borrow(saved_decoder_t *decoder, uint64_t binding)
{
    if (atomic_exchange_explicit(&decoder->borrowed, true, memory_order_acquire))
        return NULL;
    if (decoder->binding != binding)
        decoder->state = (codec_state_t){0};
    decoder->binding = binding;
    return &decoder->state;
}

static inline void decoder_return(saved_decoder_t *decoder)
{
    atomic_store_explicit(&decoder->borrowed, false, memory_order_release);
}

typedef struct compact_block {
    const mapping_t *mapping;
    const layout_t *layout;
    const table_slot_t *slot;
    uint64_t owner;
} compact_block_t;

/* Gives the logical bytes [start, end), which lie in the block and need not be whole frames.
 * Returns how many it gave before the block was evicted. `state` may be NULL. */
size_t decode_block(const compact_block_t *block, uint64_t start, uint64_t end, uint8_t *out,
                    codec_state_t *state);

#endif
