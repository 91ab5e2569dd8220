#include "daemon/assets/roots/zip_file.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/assets/little_endian.h"
#include "daemon/assets/reader.h"
#include "schema/names.h"

#include <errno.h>
#include <stdlib.h>
#include <uchar.h>
#include <unistd.h>
#include <zlib.h>

/* The fixed part of each record. */
#define LOCAL_BYTES 30
#define ENTRY_BYTES 46
#define END_BYTES 22
#define END64_BYTES 56
#define LOCATOR_BYTES 20

#define MAX_COMMENT_BYTES 65535
#define ENCRYPTED_FLAG 1
#define ZIP64_FIELD 1
#define UNICODE_NAME_FIELD 0x7075

/* Silence packs a thousandfold, so only a big file is judged by its ratio. */
#define FREE_EXPANSION_BYTES (UINT64_C(256) << 20)
#define MAX_EXPANSION 100

typedef struct directory {
    reader_t *reader;
    uint64_t start, bytes;
    uint64_t shift; /* to add to its offsets, for what was put before the archive */
} directory_t;

typedef struct entry {
    uint64_t flags, method, crc, bytes, stored_bytes, local_offset;
    uint64_t record_bytes;
    char name[NAME_MAX_BYTES + 1];         /* empty if it is too long */
    char unicode_name[NAME_MAX_BYTES + 1]; /* empty unless the entry has one as well */
} entry_t;

static bool read_record(reader_t *reader, uint64_t offset, const char *signature, uint8_t *record,
                        size_t bytes)
{
    return reader_read(reader, offset, record, bytes) == bytes && !memcmp(record, signature, 4);
}

/* The directory ends where its end record begins. The count of entries is not used, because
 * writers that lack zip64 let it wrap around. */
static bool read_end(directory_t *directory, uint64_t at)
{
    reader_t *reader = directory->reader;
    uint8_t end[END64_BYTES], locator[LOCATOR_BYTES], first[4];
    if (!read_record(reader, at, "PK\5\6", end, END_BYTES))
        return false;
    uint64_t disk = little_endian(end + 4, 2), offset = little_endian(end + 16, 4);
    directory->bytes = little_endian(end + 12, 4);
    if (read_record(reader, at - LOCATOR_BYTES, "PK\6\7", locator, sizeof locator)) {
        at -= LOCATOR_BYTES + END64_BYTES;
        if (!read_record(reader, at, "PK\6\6", end, sizeof end) &&
            !read_record(reader, at = little_endian(locator + 8, 8), "PK\6\6", end, sizeof end))
            return false;
        disk = little_endian(end + 16, 4);
        directory->bytes = little_endian(end + 40, 8);
        offset = little_endian(end + 48, 8);
    }
    if (disk || directory->bytes > MIN(at, UINT32_MAX) || offset > at - directory->bytes)
        return false;
    directory->start = at - directory->bytes;
    directory->shift = directory->start - offset;
    return directory->bytes ? read_record(reader, directory->start, "PK\1\2", first, sizeof first)
                            : !little_endian(end + 10, 2);
}

static bool find_directory(directory_t *directory)
{
    uint64_t file_bytes = reader_file(directory->reader)->bytes;
    uint64_t lowest = file_bytes - MIN(file_bytes, END_BYTES + MAX_COMMENT_BYTES);
    uint8_t piece[1024];
    for (uint64_t end = file_bytes, start; end > lowest; end = start) {
        start = end - MIN(end - lowest, sizeof piece);
        for (size_t i = reader_read(directory->reader, start, piece, end - start); i--;)
            if (piece[i] == 'P' && read_end(directory, start + i))
                return true;
    }
    return false;
}

/* It has a number for each of these that did not fit, in this order. */
static void read_zip64_field(entry_t *entry, const uint8_t *field, size_t bytes)
{
    uint64_t *numbers[] = {&entry->bytes, &entry->stored_bytes, &entry->local_offset};
    for (size_t i = 0, at = 0; i < COUNT_OF(numbers) && at + 8 <= bytes; i++)
        if (*numbers[i] == UINT32_MAX) {
            *numbers[i] = little_endian(field + at, 8);
            at += 8;
        }
}

/* A version, the CRC of the name that it stands for, and UTF-8. */
static void read_unicode_field(entry_t *entry, const uint8_t *field, size_t bytes)
{
    if (bytes > 5 &&
        little_endian(field + 1, 4) == crc32_z(0, (uint8_t *)entry->name, strlen(entry->name)))
        *(char *)mempcpy(entry->unicode_name, field + 5, bytes - 5) = '\0';
}

static void read_extra_fields(reader_t *reader, uint64_t at, uint64_t end, entry_t *entry)
{
    uint8_t head[4], field[NAME_MAX_BYTES + 5];
    while (at + sizeof head <= end && reader_read(reader, at, head, sizeof head) == sizeof head) {
        uint64_t id = little_endian(head, 2), bytes = little_endian(head + 2, 2);
        at += sizeof head;
        if ((id == ZIP64_FIELD || id == UNICODE_NAME_FIELD) && bytes <= MIN(sizeof field, end - at))
            (id == ZIP64_FIELD ? read_zip64_field : read_unicode_field)(
                entry, field, reader_read(reader, at, field, bytes));
        at += bytes;
    }
}

static bool read_entry(const directory_t *directory, uint64_t offset, entry_t *entry)
{
    uint8_t record[ENTRY_BYTES];
    uint64_t at = directory->start + offset;
    if (!read_record(directory->reader, at, "PK\1\2", record, sizeof record))
        return false;
    entry->flags = little_endian(record + 8, 2);
    entry->method = little_endian(record + 10, 2);
    entry->crc = little_endian(record + 16, 4);
    entry->stored_bytes = little_endian(record + 20, 4);
    entry->bytes = little_endian(record + 24, 4);
    entry->local_offset = little_endian(record + 42, 4);
    size_t name_bytes = little_endian(record + 28, 2), extra_bytes = little_endian(record + 30, 2);
    entry->record_bytes = sizeof record + name_bytes + extra_bytes + little_endian(record + 32, 2);

    at += sizeof record;
    size_t kept = name_bytes <= NAME_MAX_BYTES ? name_bytes : 0;
    entry->name[reader_read(directory->reader, at, entry->name, kept)] = '\0';
    entry->unicode_name[0] = '\0';
    read_extra_fields(directory->reader, at + name_bytes, at + name_bytes + extra_bytes, entry);
    return offset + entry->record_bytes <= directory->bytes;
}

/* Many writers store UTF-8 without setting its flag, so the bytes decide. */
static bool is_code_page_437(const char *name)
{
    const char *c = name;
    while (*c && (unsigned char)*c < 0x80)
        c++;
    if (!*c)
        return false;
    char *escaped = text_for_terminal(name);
    bool is_utf8 = !escaped || strcmp(escaped, name) == 0;
    memory_free(escaped);
    return !is_utf8;
}

static void convert_code_page_437(const char *name, char *utf8)
{
    static const char16_t upper[] = u"ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒ"
                                    u"áíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐"
                                    u"└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀"
                                    u"αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";
    _Static_assert(COUNT_OF(upper) == 128 + 1, "one for each byte from 128");
    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        unsigned code = *c < 0x80 ? *c : upper[*c - 0x80];
        if (code >= 0x800)
            *utf8++ = (char)(0xe0 | code >> 12);
        if (code >= 0x80)
            *utf8++ = (char)(code >= 0x800 ? 0x80 | (code >> 6 & 0x3f) : 0xc0 | code >> 6);
        *utf8++ = (char)(code >= 0x80 ? 0x80 | (code & 0x3f) : code);
    }
    *utf8 = '\0';
}

/* Returns whether the name is that of an asset. */
static bool visit_as(zip_item_t item, const char *name, zip_visitor_t *visit, void *user)
{
    if (!name_is_valid_asset(name) || name_fold(name[strlen(name) - 1]) == '/')
        return false;
    item.name = name + (strncmp(name, "./", 2) ? 0 : 2);
    visit(&item, user);
    return true;
}

static void visit_entry(const entry_t *entry, uint64_t offset, zip_visitor_t *visit, void *user)
{
    zip_item_t item = {.bytes = entry->bytes,
                       .crc = (uint32_t)entry->crc,
                       .directory_offset = (uint32_t)offset,
                       .deflated = entry->method != 0};
    char converted[3 * NAME_MAX_BYTES + 1];
    const char *name = entry->unicode_name;
    if (!*name && is_code_page_437(entry->name)) {
        convert_code_page_437(entry->name, converted);
        name = converted;
    }
    item.is_alias = *name && strcmp(name, entry->name) != 0 && visit_as(item, name, visit, user);
    visit_as(item, entry->name, visit, user);
}

static bool visit_all(reader_t *reader, const char *path, zip_visitor_t *visit, void *user,
                      failure_t *failure)
{
    directory_t directory = {.reader = reader};
    if (!find_directory(&directory))
        return FAIL(failure,
                    "%s is not a folder, a whole zip archive, or an index with the columns "
                    "asset, file, offset and length",
                    path);
    entry_t entry;
    for (uint64_t offset = 0, count = 0; offset < directory.bytes; offset += entry.record_bytes) {
        if (!read_entry(&directory, offset, &entry))
            return FAIL(failure,
                        "the directory of %s is damaged; install or pack the archive again", path);
        if (++count > ZIP_MAX_ITEMS)
            return FAIL(failure, "%s holds more than %d files; split the archive", path,
                        ZIP_MAX_ITEMS);
        visit_entry(&entry, offset, visit, user);
    }
    return true;
}

bool zip_file_each(const char *path, zip_visitor_t *visit, void *user, disk_state_t *state,
                   failure_t *failure)
{
    struct stat info;
    int fd = open(path, DISK_SOURCE_FLAGS);
    if (fd < 0 || fstat(fd, &info)) {
        disk_refuse_read(path, errno, failure);
        if (fd >= 0)
            close(fd);
        return false;
    }
    *state = disk_state_of(&info);
    open_file_t whole = {.fd = fd, .bytes = (uint64_t)info.st_size, .state = *state};
    reader_t *reader = reader_create(&whole);
    if (!reader) {
        close(fd);
        *state = (disk_state_t){0};
        return FAIL(failure, OUT_OF_MEMORY);
    }
    bool listed = visit_all(reader, path, visit, user, failure);
    if (reader_check(reader, path, failure) != STREAMD_OK) {
        *state = (disk_state_t){0};
        listed = false;
    }
    reader_destroy(reader);
    return listed;
}

static streamd_status check_packing(const entry_t *entry, const found_file_t *file,
                                    const char *name, failure_t *failure)
{
    if (entry->flags & ENCRYPTED_FLAG || (entry->method && entry->method != Z_DEFLATED))
        return REFUSE(STREAMD_ERROR_BAD_FILE, failure,
                      "%s in %s is encrypted or packed by an unsupported method; pack it stored "
                      "or deflated, without a password",
                      name, file->path);
    if (file->bytes > FREE_EXPANSION_BYTES && file->bytes / MAX_EXPANSION > entry->stored_bytes)
        return REFUSE(STREAMD_ERROR_TOO_LARGE, failure,
                      "%s in %s would expand more than %d times, to over 256 MiB; if that is "
                      "meant, store it without compression",
                      name, file->path, MAX_EXPANSION);
    return STREAMD_OK;
}

static streamd_status locate(reader_t *reader, const found_file_t *file, const char *name,
                             open_file_t *opened, failure_t *failure)
{
    directory_t directory = {.reader = reader};
    entry_t entry;
    if (find_directory(&directory) && read_entry(&directory, file->place, &entry)) {
        streamd_status status = check_packing(&entry, file, name, failure);
        if (status != STREAMD_OK)
            return status;
        uint8_t local[LOCAL_BYTES];
        uint64_t at = directory.shift + entry.local_offset;
        if (read_record(reader, at, "PK\3\4", local, sizeof local) &&
            little_endian(local + 8, 2) == entry.method &&
            (file->deflated || entry.stored_bytes == file->bytes)) {
            opened->start =
                at + sizeof local + little_endian(local + 26, 2) + little_endian(local + 28, 2);
            opened->stored_bytes = entry.stored_bytes;
            if (opened->start <= directory.start &&
                entry.stored_bytes <= directory.start - opened->start)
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
    reader_t *reader = reader_create(opened);
    if (!reader)
        return disk_refuse_memory(name, failure);
    streamd_status status = locate(reader, file, name, opened, failure);
    streamd_status read = reader_check(reader, name, failure);
    reader_detach(reader);

    opened->bytes = file->bytes;
    opened->deflated = file->deflated;
    opened->has_crc = true;
    opened->crc = file->crc;
    return read != STREAMD_OK ? read : status;
}
