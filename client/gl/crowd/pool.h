/* The pose pool: the room in a pose texture of fixed size. The texture is a grid of equal pages,
 * each with whole frames of one character. A clip takes any free ones. Its tail, the frames that do
 * not fill a page, may share one with other tails, so it never needs more pages than it would
 * alone.
 *
 * A pool that the game made is shared, and keeps no texels: they go from the heap to the GPU. A
 * crowd that was given none has a private pool, as in release 1.0. That keeps a copy of the whole
 * texture, a page is one frame, and one more row holds the skeleton. */
#ifndef STREAMD_CROWD_POOL_H
#define STREAMD_CROWD_POOL_H

#include "client/gl/crowd/account.h"

#include <streamd/crowd.h>

#define POOL_TEXEL_BYTES 8
#define POOL_SHARED_PAGE_TEXELS 1024
#define POOL_MAX_BYTES (256U << 20)

/* A place is a texel's position: x | y << 16. */
struct streamd_crowd_pool {
    streamd_client *client;
    account_t account;
    struct clip_set *sets; /* that take room here */
    uint64_t releases;     /* the clock by which their clips grow idle */

    uint16_t *halves; /* of a private pool */
    uint32_t width;   /* in texels */
    uint32_t height;
    uint32_t page_texels;
    uint32_t pages;
    uint32_t *free_places;
    uint32_t free_count;
    uint32_t peak_pages;
    uint16_t *tails; /* how many each page holds; a skeleton is one too */
};

streamd_status pool_create_private(streamd_client *client, uint32_t bytes, uint32_t frame_texels,
                                   streamd_crowd_pool **pool);

/* One must be free. */
uint32_t pool_take_page(streamd_crowd_pool *pool);
void pool_return_page(streamd_crowd_pool *pool, uint32_t place);

static inline bool pool_is_shared(const streamd_crowd_pool *pool)
{
    return !pool->halves;
}

/* These two take any place in the page. */
static inline uint32_t pool_page_start(const streamd_crowd_pool *pool, uint32_t place)
{
    return place - (place & 0xffff) % pool->page_texels;
}

static inline uint16_t *pool_tails(const streamd_crowd_pool *pool, uint32_t place)
{
    return &pool->tails[((place >> 16) * pool->width + (place & 0xffff)) / pool->page_texels];
}

/* Of a private pool. */
static inline uint16_t *pool_texels(const streamd_crowd_pool *pool, uint32_t place)
{
    return pool->halves + ((size_t)(place >> 16) * pool->width + (place & 0xffff)) * 4;
}

#endif
