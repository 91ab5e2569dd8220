#include "client/dropin/folder.h"

#include "base/memory.h"
#include "schema/cache_file.h"
#include "schema/digest.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define WRITE_BYTES (32U << 10)
#define HASH_LANES 4
#define WAV_PCM 1
#define WAV_FLOAT 3

typedef struct order {
    uint64_t hash;
    uint32_t order;
} order_t;

typedef struct wav_header {
    char riff[4];
    uint32_t riff_bytes;
    char wave_format[8];
    uint32_t format_bytes;
    uint16_t encoding, channels;
    uint32_t rate, bytes_per_second;
    uint16_t frame_bytes, bits;
    char data[4];
    uint32_t data_bytes;
} wav_header_t;

_Static_assert(sizeof(wav_header_t) == DROP_IN_HEADER_BYTES, "the header has no padding");

static void remember(folder_t *folder, uint64_t hash, uint32_t order)
{
    order_t *entry = NEW(order_t);
    *entry = (order_t){hash, order};
    id_map_add(&folder->orders, entry);
    folder->last_order = MAX(folder->last_order, order);
}

void folder_open(folder_t *folder, const char *path)
{
    *folder = (folder_t){0};
    DIR *listing = opendir(path);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        uint32_t order;
        uint64_t hash;
        if (drop_in_parse_name(entry->d_name, &order, &hash) && !id_map_find(&folder->orders, hash))
            remember(folder, hash, order);
    }
    closedir(listing);
}

/* Stored names hold this hash, so it can never change. Its lanes make it as fast as a copy. */
static uint64_t hash_bytes(const uint8_t *bytes, size_t count, uint64_t seed)
{
    uint64_t lanes[HASH_LANES] = {1, 2, 3, 4};
    for (size_t at = 0; at < count; at += sizeof lanes) {
        uint64_t words[HASH_LANES] = {0};
        if (count - at >= sizeof words)
            memcpy(words, bytes + at, sizeof words);
        else
            memcpy(words, bytes + at, count - at);
#pragma GCC unroll 4
        for (int i = 0; i < HASH_LANES; i++) {
            uint64_t sum = lanes[i] + words[i] * 0x9e3779b97f4a7c15U;
            lanes[i] = (sum << 29 | sum >> 35) * 0xd6e8feb86659fd93U;
        }
    }
    for (int i = 0; i < HASH_LANES; i++)
        seed = digest_add(seed, lanes[i]);
    return MAX(seed, 1);
}

sound_file_t sound_file_of(const void *samples, pcm_format_t format, size_t frames)
{
    uint64_t shape = (uint64_t)format.rate << 32 | (uint64_t)format.channels << 16;
    uint64_t seed = digest_add(digest_add(0, shape | format.sample_bytes), frames);
    return (sound_file_t){.hash = hash_bytes(samples, frames * pcm_frame_bytes(format), seed),
                          .format = format,
                          .frames = frames};
}

static size_t offset_of(const sound_file_t *file, size_t frame)
{
    return DROP_IN_HEADER_BYTES + frame * pcm_frame_bytes(pcm_stored_format(file->format));
}

size_t sound_file_bytes(const sound_file_t *file)
{
    return offset_of(file, file->frames);
}

void sound_file_name(const sound_file_t *file, char name[DROP_IN_NAME_BYTES])
{
    drop_in_name(name, file->order, file->hash, file->format, file->frames);
}

static char *path_of(const sound_file_t *file, const char *folder)
{
    char name[DROP_IN_NAME_BYTES];
    sound_file_name(file, name);
    return text_format("%s/%s", folder, name);
}

static bool map(sound_file_t *file, int fd)
{
    void *mapping = mmap(NULL, sound_file_bytes(file), PROT_READ, MAP_SHARED, fd, 0);
    file->mapping = mapping == MAP_FAILED ? NULL : mapping;
    return file->mapping;
}

bool sound_file_open(sound_file_t *file, const char *folder)
{
    char *path = path_of(file, folder);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    free(path);
    if (fd < 0)
        return false;
    struct stat info;
    bool found = !fstat(fd, &info) && (size_t)info.st_size == sound_file_bytes(file) &&
                 info.st_mtime == CACHE_SEAL_TIME && map(file, fd);
    close(fd);
    return found;
}

uint32_t folder_order_of(const folder_t *folder, uint64_t hash)
{
    const order_t *known = id_map_find(&folder->orders, hash);
    return known ? known->order : 0;
}

void folder_number(folder_t *folder, sound_file_t *file)
{
    if (!(file->order = folder_order_of(folder, file->hash)))
        remember(folder, file->hash, file->order = folder->last_order + 1);
}

static bool write_all(int fd, const void *bytes, size_t count)
{
    for (ssize_t written; count; count -= (size_t)written, bytes = (const char *)bytes + written)
        if ((written = write(fd, bytes, count)) < 0)
            return false;
    return true;
}

static int write_wav(int fd, const sound_file_t *file, sound_supplier_t supply, void *user)
{
    pcm_format_t format = pcm_stored_format(file->format);
    uint16_t frame_bytes = (uint16_t)pcm_frame_bytes(format);
    wav_header_t header = {.riff = "RIFF",
                           .riff_bytes = (uint32_t)sound_file_bytes(file) - 8,
                           .wave_format = "WAVEfmt ",
                           .format_bytes = 16,
                           .encoding = format.sample_bytes == sizeof(float) ? WAV_FLOAT : WAV_PCM,
                           .channels = format.channels,
                           .rate = format.rate,
                           .bytes_per_second = format.rate * frame_bytes,
                           .frame_bytes = frame_bytes,
                           .bits = (uint16_t)(8 * format.sample_bytes),
                           .data = "data",
                           .data_bytes = (uint32_t)(file->frames * frame_bytes)};
    if (!write_all(fd, &header, sizeof header))
        return errno;
    int16_t chunk[WRITE_BYTES / sizeof(int16_t)];
    for (range_t range = {0}; range.end < file->frames;) {
        range = (range_t){range.end, MIN(range.end + WRITE_BYTES / frame_bytes, file->frames)};
        if (!supply(user, range, chunk))
            return ECANCELED;
        if (!write_all(fd, chunk, (range.end - range.start) * frame_bytes))
            return errno;
    }
    return 0;
}

int sound_file_write(sound_file_t *file, const char *folder, sound_supplier_t supply, void *user)
{
    const struct timespec times[2] = {{.tv_nsec = UTIME_NOW}, {.tv_sec = CACHE_SEAL_TIME}};
    char *path = path_of(file, folder);
    char *part = text_format("%s.%d" DROP_IN_PART_SUFFIX, path, getpid());
    int fd = open(part, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    int error = fd < 0 ? errno : write_wav(fd, file, supply, user);
    /* After a power cut, a file with that time must have all its samples. */
    if (!error && (fdatasync(fd) || futimens(fd, times) || rename(part, path) || !map(file, fd)))
        error = errno;
    if (error)
        unlink(part);
    if (fd >= 0)
        close(fd);
    free(part);
    free(path);
    return error;
}

bool sound_file_is_cached(const sound_file_t *file, range_t range)
{
    size_t page = (size_t)getpagesize();
    size_t end = offset_of(file, range.end);
    for (size_t at = offset_of(file, range.start) / page * page; at < end; at += page) {
        unsigned char cached;
        if (mincore(file->mapping + at, 1, &cached) || !(cached & 1))
            return false;
    }
    return true;
}

bool sound_file_read(const sound_file_t *file, range_t range, void *stored)
{
    size_t start = offset_of(file, range.start);
    size_t bytes = offset_of(file, range.end) - start;
    /* Where a plain copy would raise SIGBUS in the game, this one returns an error. */
    ssize_t got = process_vm_readv(getpid(), &(struct iovec){stored, bytes}, 1,
                                   &(struct iovec){file->mapping + start, bytes}, 1, 0);
    if (got < 0 && (errno == ENOSYS || errno == EPERM)) {
        memcpy(stored, file->mapping + start, bytes);
        got = (ssize_t)bytes;
    }
    memset((uint8_t *)stored + MAX(got, 0), 0, bytes - (size_t)MAX(got, 0));
    /* The kernel has also mapped the neighbours of those pages. */
    madvise(file->mapping, sound_file_bytes(file), MADV_DONTNEED);
    return (size_t)got == bytes;
}

void sound_file_close(sound_file_t *file)
{
    if (file->mapping)
        munmap(file->mapping, sound_file_bytes(file));
    file->mapping = NULL;
}
