#include "tests/assets/fixture.h"

#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static char log_lines[64][2048];
static size_t log_count;

static void record_line(void *user, const char *line)
{
    (void)user;
    pthread_mutex_lock(&log_lock);
    CHECK(log_count < COUNT_OF(log_lines));
    snprintf(log_lines[log_count++], sizeof *log_lines, "%s", line);
    pthread_mutex_unlock(&log_lock);
}

int logged(const char *text)
{
    int count = 0;
    pthread_mutex_lock(&log_lock);
    for (size_t i = 0; i < log_count; i++)
        count += strstr(log_lines[i], text) != NULL;
    pthread_mutex_unlock(&log_lock);
    return count;
}

assets_t *start_with(assets_options_t options)
{
    const char *root = scratch_path("root/");
    if (!options.roots) {
        options.roots = &root;
        options.root_count = 1;
    }
    options.logger.write = record_line;
    failure_t failure;
    assets_t *assets = assets_create(&options, &failure);
    if (!assets)
        fprintf(stderr, "%s\n", failure.text);
    CHECK(assets);
    return assets;
}

assets_t *start(assets_options_t options)
{
    options.cache_dir = scratch_path("cache");
    return start_with(options);
}

static opened_t open_as(assets_t *assets, const char *name, streamd_kind kind, variant_t variant)
{
    opened_t asset = {.assets = assets};
    failure_t failure;
    if (assets_open(assets, name, kind, variant, &asset.source, &asset.format, &failure) !=
        STREAMD_OK)
        fprintf(stderr, "%s\n", failure.text);
    CHECK(asset.source);
    return asset;
}

opened_t must_open(assets_t *assets, const char *name, streamd_kind kind)
{
    return open_as(assets, name, kind, VARIANT_EXACT);
}

opened_t must_open_compact(assets_t *assets, const char *name)
{
    return open_as(assets, name, STREAMD_KIND_AUTO, VARIANT_COMPACT);
}

streamd_status refusal(assets_t *assets, const char *name, streamd_kind kind)
{
    source_t *source;
    asset_format_t format;
    failure_t failure = {0};
    streamd_status status =
        assets_open(assets, name, kind, VARIANT_EXACT, &source, &format, &failure);
    CHECK(status < 0 && !source && strstr(failure.text, name));
    return status;
}

streamd_status read_range(opened_t asset, uint64_t offset, void *buffer, size_t bytes)
{
    struct iovec parts[] = {
        {buffer, bytes / 3}, {NULL, 0}, {(char *)buffer + bytes / 3, bytes - bytes / 3}};
    failure_t failure;
    return assets_read(asset.assets, asset.source, offset, parts, COUNT_OF(parts), &failure);
}

void *read_all(opened_t asset)
{
    size_t bytes = source_caching(asset.source).stored_bytes;
    void *payload = scratch_keep(NEW_ARRAY(char, bytes));
    CHECK(read_range(asset, 0, payload, bytes) == STREAMD_OK);
    return payload;
}

int prepare_all(opened_t asset)
{
    int slices = 0;
    failure_t failure;
    for (bool finished = source_is_prepared(asset.source); !finished; slices++)
        CHECK(assets_prepare(asset.assets, asset.source, &finished, &failure) == STREAMD_OK);
    return slices;
}

bool range_has_pattern(opened_t asset, uint64_t seed, uint64_t offset, size_t bytes)
{
    uint8_t *payload = NEW_ARRAY(uint8_t, bytes);
    bool same = read_range(asset, offset, payload, bytes) == STREAMD_OK;
    for (size_t i = 0; same && i < bytes; i++)
        same = payload[i] == pattern_byte(seed, offset + i);
    free(payload);
    return same;
}

bool serves_pattern(assets_t *assets, const char *name, uint64_t seed, size_t bytes)
{
    opened_t asset = must_open(assets, name, STREAMD_KIND_AUTO);
    bool same = asset.format.bytes == bytes && range_has_pattern(asset, seed, 0, bytes);
    source_close(asset.source);
    return same;
}

float tone_sample(const tone_t *tone, size_t index)
{
    size_t frame = index / 2;
    double time = (double)frame / RATE;
    return tone->level * (float)sin(2 * M_PI * time * (index % 2 ? 440 : 200 + 20 * time));
}

const char *write_tone(const char *name, tone_t tone)
{
    const char *path = scratch_path("%s", name);
    SF_INFO info = {.samplerate = RATE, .channels = 2, .format = tone.format};
    SNDFILE *sound = sf_open(path, SFM_WRITE, &info);
    CHECK(sound);
    SF_INSTRUMENT instrument = {.loop_count = 1,
                                .loops = {{SF_LOOP_FORWARD, tone.loop_start, tone.loop_end, 0}}};
    if (tone.loop_end)
        CHECK(sf_command(sound, SFC_SET_INSTRUMENT, &instrument, sizeof instrument));
    if (tone.title)
        CHECK(!sf_set_string(sound, SF_STR_TITLE, tone.title));
    for (size_t done = 0; done < tone.frames * 2;) {
        float samples[2048];
        size_t count = 0;
        while (count < COUNT_OF(samples) && done < tone.frames * 2)
            samples[count++] = tone_sample(&tone, done++);
        CHECK(sf_write_float(sound, samples, count) == (sf_count_t)count);
    }
    CHECK(!sf_close(sound));
    return path;
}

int16_t *reference_decode(const char *path, size_t *bytes)
{
    SF_INFO info = {0};
    SNDFILE *sound = sf_open(path, SFM_READ, &info);
    CHECK(sound);
    size_t count = info.frames * info.channels;
    float *samples = NEW_ARRAY(float, count);
    int16_t *pcm = scratch_keep(NEW_ARRAY(int16_t, count));
    CHECK(sf_readf_float(sound, samples, info.frames) == info.frames);
    for (size_t i = 0; i < count; i++)
        pcm[i] = (int16_t)fmax(-32768, fmin(32767, rint(samples[i] * 32768.0)));
    free(samples);
    sf_close(sound);
    *bytes = count * 2;
    return pcm;
}

const char *write_zip(const char *name, const zip_member_t *members, size_t count)
{
    const char *path = scratch_path("%s", name);
    zip_t *zip = zip_open(path, ZIP_CREATE | ZIP_TRUNCATE, NULL);
    CHECK(zip);
    for (const zip_member_t *member = members; member < members + count; member++) {
        zip_source_t *source = member->path ? zip_source_file(zip, member->path, 0, -1)
                                            : zip_source_buffer(zip, "", 0, 0);
        zip_int64_t index = zip_file_add(zip, member->name, source, ZIP_FL_ENC_UTF_8);
        CHECK(index >= 0 && !zip_set_file_compression(zip, index, member->method, 1));
    }
    CHECK(!zip_close(zip));
    return path;
}

const char **files_matching(const char *pattern, size_t *count)
{
    glob_t found = {0};
    glob(scratch_keep(text_format("%s%s", scratch_path("%s", ""), pattern)), 0, NULL, &found);
    const char **paths = scratch_keep(NEW_ARRAY(const char *, found.gl_pathc + 1));
    for (size_t i = 0; i < found.gl_pathc; i++)
        paths[i] = scratch_keep(text_copy(found.gl_pathv[i]));
    if (count)
        *count = found.gl_pathc;
    globfree(&found);
    return paths;
}

size_t count_files(const char *pattern)
{
    size_t count;
    files_matching(pattern, &count);
    return count;
}

void flip_byte(const char *path, long offset)
{
    FILE *file = fopen(path, "r+b");
    CHECK(file && !fseek(file, offset, SEEK_SET));
    int byte = fgetc(file);
    CHECK(byte != EOF && !fseek(file, offset, SEEK_SET) && fputc(~byte, file) != EOF);
    CHECK(!fclose(file));
}

size_t file_size(const char *path)
{
    struct stat info;
    CHECK(!stat(path, &info));
    return info.st_size;
}

size_t resident_bytes(const char *pattern)
{
    size_t resident = 0, page = sysconf(_SC_PAGESIZE);
    for (const char **path = files_matching(pattern, NULL); *path; path++) {
        size_t bytes = file_size(*path), pages = (bytes + page - 1) / page;
        int fd = open(*path, O_RDONLY);
        void *map = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);
        unsigned char *flags = scratch_keep(NEW_ARRAY(unsigned char, pages));
        CHECK(map != MAP_FAILED && !mincore(map, bytes, flags));
        for (size_t i = 0; i < pages; i++)
            resident += flags[i] & 1 ? page : 0;
        munmap(map, bytes);
        close(fd);
    }
    return resident;
}
