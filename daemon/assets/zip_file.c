#include "daemon/assets/zip_file.h"

#include "daemon/assets/reader.h"
#include "schema/names.h"

#include <errno.h>
#include <unistd.h>
#include <unzip.h>

#define ENCRYPTED_FLAG 1

/* Silence packs a thousandfold, so only a big file is judged by its ratio. */
#define FREE_EXPANSION_BYTES (UINT64_C(256) << 20)
#define MAX_EXPANSION 100

static void *io_open(void *cursor, const void *path, int mode)
{
    (void)path, (void)mode;
    return cursor;
}

static uLong io_read(void *cursor, void *stream, void *buffer, uLong bytes)
{
    (void)stream;
    return reader_cursor_read(cursor, buffer, bytes);
}

static ZPOS64_T io_tell(void *cursor, void *stream)
{
    (void)stream;
    return ((reader_cursor_t *)cursor)->offset;
}

static long io_seek(void *cursor, void *stream, ZPOS64_T offset, int whence)
{
    (void)stream;
    return reader_cursor_seek(cursor, (int64_t)offset, whence) < 0 ? -1 : 0;
}

static int io_close(void *cursor, void *stream)
{
    (void)cursor, (void)stream;
    return 0;
}

/* minizip asks after a short read. Nothing in a whole archive runs past its end. */
static int io_error(void *cursor, void *stream)
{
    (void)cursor, (void)stream;
    return 1;
}

static unzFile open_directory(reader_cursor_t *cursor)
{
    return unzOpen2_64("", &(zlib_filefunc64_def){.zopen64_file = io_open,
                                                  .zread_file = io_read,
                                                  .ztell64_file = io_tell,
                                                  .zseek64_file = io_seek,
                                                  .zclose_file = io_close,
                                                  .zerror_file = io_error,
                                                  .opaque = cursor});
}

static bool visit_current(unzFile zip, void (*visit)(const zip_item_t *, void *), void *user)
{
    char name[NAME_MAX_BYTES + 1];
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(zip, &info, name, sizeof name, NULL, 0, NULL, 0) != UNZ_OK)
        return false;
    if (info.size_filename > NAME_MAX_BYTES || !name_is_valid_asset(name) ||
        name_fold(name[strlen(name) - 1]) == '/')
        return true;
    visit(&(zip_item_t){.name = name + (strncmp(name, "./", 2) ? 0 : 2),
                        .bytes = info.uncompressed_size,
                        .crc = (uint32_t)info.crc,
                        .directory_offset = (uint32_t)unzGetOffset64(zip),
                        .deflated = info.compression_method != 0},
          user);
    return true;
}

static bool visit_all(unzFile zip, const char *path, void (*visit)(const zip_item_t *, void *),
                      void *user, failure_t *failure)
{
    size_t count = 0;
    int result = unzGoToFirstFile(zip);
    for (; result == UNZ_OK && visit_current(zip, visit, user); result = unzGoToNextFile(zip))
        if (++count > ZIP_MAX_ITEMS)
            return FAIL(failure, "%s holds more than %d files; split the archive", path,
                        ZIP_MAX_ITEMS);
    return result == UNZ_END_OF_LIST_OF_FILE ||
           FAIL(failure, "the directory of %s is damaged; install or pack the archive again", path);
}

bool zip_file_each(const char *path, void (*visit)(const zip_item_t *item, void *user), void *user,
                   disk_state_t *state, failure_t *failure)
{
    struct stat info;
    int fd = open(path, DISK_READ_FLAGS);
    if (fd < 0 || fstat(fd, &info)) {
        disk_refuse_read(path, errno, failure);
        if (fd >= 0)
            close(fd);
        return false;
    }
    *state = disk_state_of(&info);
    open_file_t whole = {.fd = fd, .bytes = (uint64_t)info.st_size, .state = *state};
    reader_cursor_t cursor = {.reader = reader_create(&whole)};
    unzFile zip = open_directory(&cursor);
    bool listed = zip ? visit_all(zip, path, visit, user, failure)
                      : FAIL(failure, "%s is neither a folder nor a whole zip archive", path);
    unzClose(zip);
    if (reader_check(cursor.reader, path, failure) != STREAMD_OK) {
        *state = (disk_state_t){0};
        listed = false;
    }
    reader_destroy(cursor.reader);
    return listed;
}

static streamd_status check_packing(const unz_file_info64 *info, const found_file_t *file,
                                    const char *name, failure_t *failure)
{
    if (info->flag & ENCRYPTED_FLAG ||
        (info->compression_method && info->compression_method != Z_DEFLATED))
        return REFUSE(STREAMD_ERROR_BAD_FILE, failure,
                      "%s in %s is encrypted or packed by an unsupported method; pack it stored "
                      "or deflated, without a password",
                      name, file->path);
    if (file->bytes > FREE_EXPANSION_BYTES && file->bytes / MAX_EXPANSION > info->compressed_size)
        return REFUSE(STREAMD_ERROR_TOO_LARGE, failure,
                      "%s in %s would expand more than %d times, to over 256 MiB; if that is "
                      "meant, store it without compression",
                      name, file->path, MAX_EXPANSION);
    return STREAMD_OK;
}

/* The index keeps the low 32 bits of an entry's place, which is enough within one directory. */
static bool go_to(unzFile zip, uint32_t directory_offset)
{
    uint64_t first = unzGetOffset64(zip);
    return unzSetOffset64(zip, first + (uint32_t)(directory_offset - (uint32_t)first)) == UNZ_OK;
}

static streamd_status locate(unzFile zip, const found_file_t *file, const char *name,
                             open_file_t *opened, failure_t *failure)
{
    unz_file_info64 info;
    if (zip && go_to(zip, file->directory_offset) &&
        unzGetCurrentFileInfo64(zip, &info, NULL, 0, NULL, 0, NULL, 0) == UNZ_OK) {
        streamd_status status = check_packing(&info, file, name, failure);
        if (status != STREAMD_OK)
            return status;
        if (unzOpenCurrentFile2(zip, NULL, NULL, 1) == UNZ_OK &&
            (file->deflated || info.compressed_size == file->bytes)) {
            opened->start = unzGetCurrentFileZStreamPos64(zip);
            opened->stored_bytes = info.compressed_size;
            return STREAMD_OK;
        }
    }
    return REFUSE(STREAMD_ERROR_BAD_FILE, failure,
                  "the entry for %s in %s is damaged; install or pack the archive again", name,
                  file->path);
}

streamd_status zip_file_locate(const found_file_t *file, const char *name, open_file_t *opened,
                               failure_t *failure)
{
    reader_cursor_t cursor = {.reader = reader_create(opened)};
    unzFile zip = open_directory(&cursor);
    streamd_status status = locate(zip, file, name, opened, failure);
    unzClose(zip);
    streamd_status read = reader_check(cursor.reader, name, failure);
    reader_detach(cursor.reader);

    opened->bytes = file->bytes;
    opened->deflated = file->deflated;
    opened->has_crc = true;
    opened->crc = file->crc;
    return read != STREAMD_OK ? read : status;
}
