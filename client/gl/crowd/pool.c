#include "client/gl/crowd/pool.h"

#include "schema/sized.h"

#include <assert.h>

#define DEFAULT_BYTES (4U << 20)
#define MAX_WIDTH 2048 /* what every GLES 3 device allows */

static streamd_status create(streamd_client *client, uint32_t bytes, uint32_t page_texels,
                             bool shared, streamd_crowd_pool **pool)
{
    uint32_t pages = (bytes ? bytes : DEFAULT_BYTES) / (page_texels * POOL_TEXEL_BYTES);
    if (pages == 0 || bytes > POOL_MAX_BYTES)
        return STREAMD_ERROR_ARGUMENT;
    uint32_t per_row = pages < MAX_WIDTH / page_texels ? pages : MAX_WIDTH / page_texels;
    pages -= pages % per_row;

    account_t account = {streamd_get_allocator(client), 0};
    streamd_crowd_pool *made = account_new(&account, 1, sizeof *made);
    if (!made)
        return STREAMD_ERROR_NO_MEMORY;
    *made = (streamd_crowd_pool){.client = client,
                                 .account = account,
                                 .width = per_row * page_texels,
                                 .height = pages / per_row + !shared,
                                 .page_texels = page_texels,
                                 .pages = pages};
    made->free_places = account_new(&made->account, pages, sizeof *made->free_places);
    if (shared)
        made->tails = account_new(&made->account, pages, sizeof *made->tails);
    else
        made->halves =
            account_new(&made->account, (size_t)made->width * made->height, POOL_TEXEL_BYTES);
    streamd_report_memory(client, STREAMD_KIND_ANIMATION, (int64_t)made->account.bytes, 0);
    if (!made->free_places || !(made->tails || made->halves)) {
        streamd_crowd_pool_destroy(made);
        return STREAMD_ERROR_NO_MEMORY;
    }
    while (pages--)
        pool_return_page(made, pages % per_row * page_texels | pages / per_row << 16);
    *pool = made;
    return STREAMD_OK;
}

streamd_status pool_create_private(streamd_client *client, uint32_t bytes, uint32_t frame_texels,
                                   streamd_crowd_pool **pool)
{
    return create(client, bytes, frame_texels, false, pool);
}

streamd_status streamd_crowd_pool_create(streamd_client *client,
                                         const streamd_crowd_pool_options *options,
                                         streamd_crowd_pool **pool)
{
    options = SIZED_TAKE(streamd_crowd_pool_options, options, bytes);
    if (!client || !pool)
        return STREAMD_ERROR_ARGUMENT;
    *pool = NULL;
    return create(client, options ? options->bytes : 0, POOL_SHARED_PAGE_TEXELS, true, pool);
}

void streamd_crowd_pool_destroy(streamd_crowd_pool *pool)
{
    if (!pool)
        return;
    streamd_report_memory(pool->client, STREAMD_KIND_ANIMATION, -(int64_t)pool->account.bytes, 0);
    account_free(&pool->account, pool->halves);
    account_free(&pool->account, pool->tails);
    account_free(&pool->account, pool->free_places);
    account_free(&pool->account, pool);
}

uint32_t pool_take_page(streamd_crowd_pool *pool)
{
    assert(pool->free_count > 0);
    uint32_t place = pool->free_places[--pool->free_count];
    if (pool->pages - pool->free_count > pool->peak_pages)
        pool->peak_pages = pool->pages - pool->free_count;
    return place;
}

void pool_return_page(streamd_crowd_pool *pool, uint32_t place)
{
    assert(pool->free_count < pool->pages);
    pool->free_places[pool->free_count++] = place;
}
