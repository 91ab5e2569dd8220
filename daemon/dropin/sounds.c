#include "daemon/dropin/sounds.h"

#include "base/memory.h"
#include "schema/drop_in.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A part that has not grown for this long has lost its writer. */
#define ABANDONED_SECONDS 60

typedef struct sound {
    char name[DROP_IN_NAME_BYTES];
    uint64_t bytes;
    time_t used;
} sound_t;

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const sound_t *)a)->name, ((const sound_t *)b)->name);
}

static int by_use(const void *a, const void *b)
{
    time_t first = ((const sound_t *)a)->used, second = ((const sound_t *)b)->used;
    return (first > second) - (first < second);
}

/* Also removes abandoned parts. The caller frees the result. */
static sound_t *list(const char *folder, int (*order)(const void *, const void *), size_t *count)
{
    sound_t *sounds = NULL;
    size_t capacity = 0;
    *count = 0;
    DIR *listing = opendir(folder);
    if (!listing)
        return NULL;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        struct stat info;
        if (strlen(name) >= DROP_IN_NAME_BYTES || fstatat(dirfd(listing), name, &info, 0))
            continue;
        if (!fnmatch("*hz-*.wav.*" DROP_IN_PART_SUFFIX, name, 0) &&
            time(NULL) - info.st_ctime > ABANDONED_SECONDS)
            unlinkat(dirfd(listing), name, 0);
        if (!drop_in_parse_name(name, &(uint32_t){0}, &(uint64_t){0}))
            continue;
        RESERVE(sounds, capacity, *count + 1);
        sound_t *sound = &sounds[(*count)++];
        *sound =
            (sound_t){.bytes = (uint64_t)info.st_size, .used = MAX(info.st_atime, info.st_ctime)};
        memcpy(sound->name, name, strlen(name));
    }
    closedir(listing);
    if (sounds)
        qsort(sounds, *count, sizeof *sounds, order);
    return sounds;
}

uint64_t sounds_trim(const char *folder, uint64_t bytes)
{
    size_t count;
    sound_t *sounds = list(folder, by_use, &count);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += sounds[i].bytes;
    for (size_t i = 0; i < count && total > bytes; i++) {
        char *path = text_format("%s/%s", folder, sounds[i].name);
        total -= unlink(path) ? 0 : sounds[i].bytes;
        free(path);
    }
    free(sounds);
    return total;
}

bool sounds_write_catalog(const char *folder, const char *path)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    size_t count;
    sound_t *sounds = list(folder, by_name, &count);
    fputs("asset,bytes,duration_ms\n", file);
    for (size_t i = 0; i < count; i++) {
        const char *name = sounds[i].name;
        uint64_t bytes = MAX(sounds[i].bytes, DROP_IN_HEADER_BYTES) - DROP_IN_HEADER_BYTES;
        double seconds = strtod(strchr(name, '-') + 1, NULL);
        /* The heap has 16-bit samples. */
        fprintf(file, "%s,%" PRIu64 ",%.0f\n", name, strstr(name, "-f32-") ? bytes / 2 : bytes,
                seconds * 1000);
    }
    free(sounds);
    bool written = !ferror(file);
    return !fclose(file) && written;
}
