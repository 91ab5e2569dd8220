/* The folder of stored sounds, which the daemon serves as a root. A sound is a WAV whose name ends
 * in a hash of its format and samples. It appears by a rename, with a fixed modification time, so
 * a file that was cut short or written to is noticed and made again.
 *
 * A sound in use is mapped, and never touched through that mapping for long. That costs no memory
 * and no descriptor, and keeps the samples even if the folder is deleted. */
#ifndef STREAMD_DROPIN_FOLDER_H
#define STREAMD_DROPIN_FOLDER_H

#include "base/id_map.h"
#include "client/openal/paging/paged.h"

/* The functions that take one are for one thread at a time. */
typedef struct folder {
    id_map_t orders; /* by hash */
    uint32_t last_order;
} folder_t;

typedef struct sound_file {
    uint64_t hash;
    pcm_format_t format;
    size_t frames;
    uint32_t order; /* its place in the order of loading; 0 until it has one */
    uint8_t *mapping;
} sound_file_t;

/* Copies some frames of a sound that is being written. False abandons the file. */
typedef bool (*sound_supplier_t)(void *user, range_t range, void *stored);

void folder_open(folder_t *folder, const char *path);

sound_file_t sound_file_of(const void *samples, pcm_format_t format, size_t frames);
size_t sound_file_bytes(const sound_file_t *file);
void sound_file_name(const sound_file_t *file, char name[DROP_IN_NAME_BYTES]);

/* The sound's place in the order of loading, or 0 if the folder has never had it. */
uint32_t folder_order_of(const folder_t *folder, uint64_t hash);

/* Gives the sound the next place in the order of loading, unless it has had one. */
void folder_number(folder_t *folder, sound_file_t *file);

/* Maps the sound if the folder has it intact. Any thread; blocks. */
bool sound_file_open(sound_file_t *file, const char *folder);

/* Writes a numbered sound and maps it. Returns 0, ECANCELED, or the errno. Any thread; blocks. */
int sound_file_write(sound_file_t *file, const char *folder, sound_supplier_t supply, void *user);

/* Whether a read would find the frames in the page cache. */
bool sound_file_is_cached(const sound_file_t *file, range_t range);

/* Gives silence, and false, if the disk fails. Any thread; may block. */
bool sound_file_read(const sound_file_t *file, range_t range, void *stored);

void sound_file_close(sound_file_t *file);

#endif
