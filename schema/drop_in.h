/* What `streamd --drop-in` shares with the library that it preloads into a game: the names of the
 * stored sounds, and one mapped file of settings and counters, which outlasts a crash of the game.
 * docs/drop-in.md describes the folder. */
#ifndef STREAMD_SCHEMA_DROP_IN_H
#define STREAMD_SCHEMA_DROP_IN_H

#include <inttypes.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DROP_IN_VARIABLE "STREAMD_DROP_IN" /* the path of the shared file */
#define DROP_IN_VERSION 1
#define DROP_IN_NAME_BYTES 96
#define DROP_IN_HEADER_BYTES 44 /* of a stored sound, which is a plain WAV */
#define DROP_IN_PART_SUFFIX ".part"

/* Why a buffer stayed whole in OpenAL. */
typedef enum pass_reason {
    PASS_SMALL,
    PASS_SHORT_LIVED,
    PASS_QUEUED,
    PASS_FORMAT,
    PASS_ACCESSED, /* the game reads, maps or edits its samples */
    PASS_NO_SPACE,
    PASS_TOO_MANY,
    PASS_UNSUPPORTED, /* this OpenAL cannot map buffers, or the game uses calls that bypass us */
    PASS_REASONS
} pass_reason_t;

typedef _Atomic uint64_t drop_in_count_t;

typedef struct drop_in_shared {
    /* Written before the game starts. */
    uint32_t version;
    uint32_t fetch_ms; /* how long the device may take to deliver what follows a sound's head */
    uint64_t folder_cap;
    bool measure;
    bool modelled; /* reading a file directly would bypass the modelled device */
    char folder[4000];

    /* Totals of all the game's processes. */
    drop_in_count_t folder_bytes;
    drop_in_count_t contexts_created;
    drop_in_count_t stored_sounds; /* written to the folder in this run */
    drop_in_count_t found_sounds;  /* uploads that were in the folder already */
    drop_in_count_t plays;
    drop_in_count_t played_sounds;
    drop_in_count_t played_bytes;
    drop_in_count_t late_plays;
    drop_in_count_t heap_bytes; /* copied from the daemon's heap */
    drop_in_count_t file_bytes; /* read straight from the folder instead */
    drop_in_count_t failed_reads;
    drop_in_count_t passed[PASS_REASONS];
    drop_in_count_t write_error; /* the last errno */

    /* The most that one process had at once. */
    drop_in_count_t peak_sounds;
    drop_in_count_t peak_loaded_bytes;     /* of static buffers */
    drop_in_count_t peak_kept_bytes;       /* the part of them that was in the game's memory */
    drop_in_count_t peak_bytes_per_second; /* of the paged sounds that played together */

    /* For the summary: the longest sound that played. */
    drop_in_count_t example_bytes;
    char example[DROP_IN_NAME_BYTES];
} drop_in_shared_t;

/* Samples of 1 byte are unsigned, of 2 signed, and of 4 floats. */
typedef struct pcm_format {
    uint32_t rate;
    uint16_t channels;
    uint16_t sample_bytes;
} pcm_format_t;

/* Such as "0042-1.250s-2ch-s16-44100hz-0123456789abcdef.wav". */
static inline void drop_in_name(char name[DROP_IN_NAME_BYTES], uint32_t order, uint64_t hash,
                                pcm_format_t format, uint64_t frames)
{
    static const char *const types[] = {[1] = "u8", [2] = "s16", [4] = "f32"};
    uint64_t ms = frames * 1000 / format.rate;
    snprintf(name, DROP_IN_NAME_BYTES,
             "%04" PRIu32 "-%" PRIu64 ".%03us-%uch-%s-%" PRIu32 "hz-%016" PRIx64 ".wav", order,
             ms / 1000, (unsigned)(ms % 1000), format.channels, types[format.sample_bytes],
             format.rate, hash);
}

/* False for any name that drop_in_name did not make. */
static inline bool drop_in_parse_name(const char *name, uint32_t *order, uint64_t *hash)
{
    const char *rest = strstr(name, "hz-");
    char *end;
    *order = (uint32_t)strtoul(name, &end, 10);
    if (!rest || !*order || *end != '-' || strspn(name, "0123456789abcdefhsuvwz.-") != strlen(name))
        return false;
    *hash = strtoull(rest + 3, &end, 16);
    return end == rest + 19 && !strcmp(end, ".wav");
}

#endif
