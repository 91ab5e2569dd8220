#include "client/gl/crowd/bake.h"

#define DEFAULT_UPLOAD_BYTES (256U << 10)

static void set_looks(crowd_bake_t *bake, const streamd_crowd_options *options)
{
    static const float default_sizes[STREAMD_CROWD_LODS - 1] = {6, 14, 32};
    const character_file_t *file = &bake->character->file;
    const float *extent = file->header.extent;
    float size = fmaxf(extent[0], fmaxf(extent[1], extent[2]));
    for (uint32_t i = 0; i < STREAMD_CROWD_LODS - 1; i++) {
        float given = options->lod_distances[i];
        float distance = given > 0 ? given : default_sizes[i] * size;
        bake->lod_distances[i] = i + 1 < file->header.lods ? distance : INFINITY;
    }
    for (uint32_t part = 0; part < character_rows(file, CHARACTER_PARTS); part++)
        part_set_put(&bake->parts, part, !(file->parts[part].flags & CHARACTER_PART_HIDDEN));
}

static streamd_status register_sounds(crowd_bake_t *bake, streamd_client *client)
{
    const character_file_t *file = &bake->character->file;
    streamd_status status = STREAMD_OK;
    for (uint32_t i = 0; i < character_rows(file, CHARACTER_EVENTS) && status == STREAMD_OK; i++) {
        const char *sound = file->text + file->events[i].sound;
        if (*sound)
            status = streamd_register_asset(client, sound, STREAMD_KIND_SOUND, &bake->sounds[i]);
    }
    return status;
}

streamd_status crowd_bake_open(crowd_bake_t *bake, const streamd_character *character,
                               streamd_crowd_pool *pool, account_t *account,
                               const streamd_crowd_options *options)
{
    const character_file_t *file = &character->file;
    *bake = (crowd_bake_t){
        .character = character,
        .sounds =
            account_new(account, character_rows(file, CHARACTER_EVENTS), sizeof *bake->sounds),
        .draws = account_new(account, character_rows(file, CHARACTER_PARTS),
                             STREAMD_CROWD_LODS * sizeof *bake->draws),
    };
    if (!bake->sounds || !bake->draws)
        return STREAMD_ERROR_NO_MEMORY;
    set_looks(bake, options);
    streamd_status status = clip_set_create(
        pool, account, character,
        options->upload_bytes ? options->upload_bytes : DEFAULT_UPLOAD_BYTES, &bake->clips);
    return status == STREAMD_OK ? register_sounds(bake, pool->client) : status;
}

void crowd_bake_close(crowd_bake_t *bake, account_t *account)
{
    clip_set_destroy(bake->clips);
    streamd_character_destroy(bake->owned);
    account_free(account, bake->sounds);
    account_free(account, bake->draws);
    *bake = (crowd_bake_t){0};
}
