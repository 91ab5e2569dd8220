/* Inputs for the asset library, and checks on what it returns. Names are under the scratch folder,
 * whose "root" and "cache" are the defaults. */
#ifndef STREAMD_TESTS_ASSETS_FIXTURE_H
#define STREAMD_TESTS_ASSETS_FIXTURE_H

#include "base/memory.h"
#include "daemon/assets/assets.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

#include <sndfile.h>
#include <string.h>

#define RATE 48000
#define VORBIS (SF_FORMAT_OGG | SF_FORMAT_VORBIS)
#define FLAC (SF_FORMAT_FLAC | SF_FORMAT_PCM_16)
#define MP3 (SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III)
#define WAV (SF_FORMAT_WAV | SF_FORMAT_PCM_16)

/* Fills in the root, if there is none, and a logger that `logged` reads. */
assets_t *start_with(assets_options_t options);

/* The same with the default cache. */
assets_t *start(assets_options_t options);

/* How many lines with this text have been logged. */
int logged(const char *text);

typedef struct opened {
    assets_t *assets;
    source_t *source;
    asset_format_t format;
} opened_t;

opened_t must_open(assets_t *assets, const char *name, streamd_kind kind);
opened_t must_open_compact(assets_t *assets, const char *name);

/* The status of an open that fails, with a message that has the name. */
streamd_status refusal(assets_t *assets, const char *name, streamd_kind kind);

streamd_status read_range(opened_t asset, uint64_t offset, void *buffer, size_t bytes);

/* The whole payload, which lives until exit. */
void *read_all(opened_t asset);

/* Returns the number of slices. */
int prepare_all(opened_t asset);

/* Is this range of the payload readable, and that of scratch_write_blob's pattern? */
bool range_has_pattern(opened_t asset, uint64_t seed, uint64_t offset, size_t bytes);

/* Opens, compares the whole payload with the pattern, and closes. */
bool serves_pattern(assets_t *assets, const char *name, uint64_t seed, size_t bytes);

/* Stereo at RATE: a sweep of this peak level on the left, and a steady tone on the right. */
typedef struct tone {
    int format;
    unsigned frames;
    float level;
    unsigned loop_start, loop_end;
    const char *title;
} tone_t;

float tone_sample(const tone_t *tone, size_t index);
const char *write_tone(const char *name, tone_t tone);

/* The file's samples through libsndfile alone, in one pass. They live until exit. */
int16_t *reference_decode(const char *path, size_t *bytes);

typedef struct zip_member {
    const char *name;
    const char *path;
    int method; /* ZIP_CM_STORE, ZIP_CM_DEFLATE, ... */
} zip_member_t;

/* Replaces the archive by a rename. */
const char *write_zip(const char *name, const zip_member_t *members, size_t count);
#define WRITE_ZIP(name, ...)                                                                       \
    write_zip(name, (zip_member_t[]){__VA_ARGS__}, COUNT_OF(((zip_member_t[]){__VA_ARGS__})))

/* The paths that match a pattern under the scratch folder, ended by NULL. */
const char **files_matching(const char *pattern, size_t *count);
size_t count_files(const char *pattern);

/* How much of those files is in the page cache. */
size_t resident_bytes(const char *pattern);

void flip_byte(const char *path, long offset);
size_t file_size(const char *path);

#endif
