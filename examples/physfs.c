/* Streams a sound out of any pack that PhysicsFS reads, such as a 7z, zip, GRP or WAD file, and
 * writes it out as 16-bit PCM. The four callbacks are all that a game needs.
 *
 *     example-physfs game.7z sound/boom.ogg > boom.raw */
#include <streamd/embed.h>

#include <physfs.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static streamd_status find_file(void *user, streamd_root_file *file)
{
    (void)user;
    PHYSFS_Stat info;
    if (!PHYSFS_stat(file->name, &info) || info.filetype != PHYSFS_FILETYPE_REGULAR)
        return STREAMD_ERROR_NOT_FOUND;
    file->bytes = (uint64_t)info.filesize;
    /* Many packs keep no times for their files, so the pack's own time counts too. */
    const char *pack = PHYSFS_getRealDir(file->name);
    struct stat pack_info;
    if (pack && !stat(pack, &pack_info))
        file->stamp = (uint64_t)pack_info.st_mtime << 32 ^ (uint64_t)info.modtime;
    return STREAMD_OK;
}

/* The handle is kept, since a seek in a compressed file decompresses all that comes before it. */
static streamd_status read_file(void *user, streamd_root_file *file, uint64_t offset, void *buffer,
                                size_t bytes)
{
    (void)user;
    if (!file->state)
        file->state = PHYSFS_openRead(file->name);
    return file->state && PHYSFS_seek(file->state, offset) &&
                   PHYSFS_readBytes(file->state, buffer, bytes) == (PHYSFS_sint64)bytes
               ? STREAMD_OK
               : STREAMD_ERROR_READ;
}

static void close_file(void *user, streamd_root_file *file)
{
    (void)user;
    PHYSFS_close(file->state);
}

static void list_folder(const char *folder, void (*add)(void *list, const char *name), void *list)
{
    char **names = PHYSFS_enumerateFiles(folder);
    for (char **name = names; name && *name; name++) {
        char path[1024];
        PHYSFS_Stat info;
        int length = snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/" : "", *name);
        if (length >= (int)sizeof path || !PHYSFS_stat(path, &info))
            continue;
        if (info.filetype == PHYSFS_FILETYPE_DIRECTORY)
            list_folder(path, add, list);
        else
            add(list, path);
    }
    PHYSFS_freeList(names);
}

/* PhysicsFS minds letter case. With this list, names are found in any case. */
static void list_files(void *user, void (*add)(void *list, const char *name), void *list)
{
    (void)user;
    list_folder("", add, list);
}

static streamd_status write_sound(streamd_client *client, const char *name)
{
    streamd_use use = {0};
    streamd_handle cursor = {0};
    streamd_status status = streamd_register_asset(client, name, STREAMD_KIND_SOUND, &use.asset);
    if (status == STREAMD_OK)
        status = streamd_open_cursor(client, &use, &(streamd_motion){.unpaced = true}, 0, &cursor);
    while (status == STREAMD_OK || status == STREAMD_PENDING) {
        int16_t samples[4096];
        size_t frames = 0;
        streamd_info info = {0};
        if ((status = streamd_get_info(client, cursor, &info)) == STREAMD_OK)
            status = streamd_cursor_read(client, cursor, samples, 4096 / info.channels, &frames);
        fwrite(samples, sizeof *samples * info.channels, frames, stdout);
        if (status == STREAMD_PENDING) {
            streamd_flush(client);
            usleep(1000);
        }
    }
    streamd_release(client, cursor);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: example-physfs PACK SOUND > SAMPLES\n");
        return 2;
    }
    if (!PHYSFS_init(argv[0]) || !PHYSFS_mount(argv[1], NULL, 1)) {
        fprintf(stderr, "%s: %s\n", argv[1], PHYSFS_getErrorByCode(PHYSFS_getLastErrorCode()));
        return 1;
    }

    streamd_root pack = {sizeof pack, NULL, find_file, read_file, close_file, list_files};
    streamd_embed_options options = {.size = sizeof options,
                                     .roots = (const streamd_root *[]){&pack, NULL},
                                     .budget_bytes = 4 << 20,
                                     .read_only = true};
    streamd_client *client = NULL;
    streamd_status status = streamd_embed_open(&options, &client);
    if (status == STREAMD_OK)
        status = write_sound(client, argv[2]);
    if (status != STREAMD_END)
        fprintf(stderr, "%s\n", streamd_status_text(status));

    streamd_close(client); /* no callback follows, so PhysicsFS can go */
    PHYSFS_deinit();
    return status == STREAMD_END ? 0 : 1;
}
