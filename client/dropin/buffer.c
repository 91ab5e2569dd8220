#include "client/dropin/buffer.h"

#include "base/clock.h"
#include "base/memory.h"

#include <sys/param.h>

/* AL_SOFTX_map_buffer, which no public header declares. */
#define MAP_READ_AND_WRITE 0x3U

/* A paged buffer takes three of the 65,530 mappings that Linux allows a process. */
#define MAX_PAGED_BUFFERS 10000
#define MAX_RATE 768000

/* A mixer that has fallen behind takes this many periods at once. */
#define HEAD_PERIODS 3
#define SWEEP_US 100000

/* Some games upload a sound just before each play. So that much of what was uploaded since the last
 * sweep stays until it is swept. */
#define FRESH_BYTES_EACH (128U << 10)
#define FRESH_BYTES (512U << 10)

static const struct {
    uint16_t channels;
    ALenum by_sample_bytes[3]; /* 1, 2 and 4 */
} formats[] = {
    {1, {AL_FORMAT_MONO8, AL_FORMAT_MONO16, AL_FORMAT_MONO_FLOAT32}},
    {2, {AL_FORMAT_STEREO8, AL_FORMAT_STEREO16, AL_FORMAT_STEREO_FLOAT32}},
    {4, {AL_FORMAT_QUAD8, AL_FORMAT_QUAD16, AL_FORMAT_QUAD32}},
    {6, {AL_FORMAT_51CHN8, AL_FORMAT_51CHN16, AL_FORMAT_51CHN32}},
    {7, {AL_FORMAT_61CHN8, AL_FORMAT_61CHN16, AL_FORMAT_61CHN32}},
    {8, {AL_FORMAT_71CHN8, AL_FORMAT_71CHN16, AL_FORMAT_71CHN32}},
};

int64_t device_head_us(const device_t *device)
{
    return HEAD_PERIODS * device->period_us + (int64_t)drop_in.shared->fetch_ms * 1000;
}

bool buffer_is_followed(const buffer_t *buffer)
{
    return buffer && (buffer->state == BUFFER_WAITING || buffer->state == BUFFER_PAGED);
}

static void count_kept(buffer_t *buffer)
{
    size_t kept = buffer->bytes - paged_missing_bytes(&buffer->paged);
    if (buffer->state == BUFFER_WAITING && drop_in.shared->measure)
        kept = buffer->paged.head_bytes; /* the estimate is for a second run */
    drop_in.kept_bytes += kept - buffer->kept_bytes;
    buffer->kept_bytes = kept;
    state_raise_peak(&drop_in.shared->peak_kept_bytes, drop_in.kept_bytes);
}

static void set_bytes(buffer_t *buffer, size_t bytes)
{
    drop_in.sound_count += (size_t)((bytes != 0) - (buffer->bytes != 0));
    drop_in.loaded_bytes += bytes - buffer->bytes;
    buffer->bytes = bytes;
    state_raise_peak(&drop_in.shared->peak_sounds, drop_in.sound_count);
    state_raise_peak(&drop_in.shared->peak_loaded_bytes, drop_in.loaded_bytes);
    count_kept(buffer);
}

void buffer_touched(buffer_t *buffer)
{
    if (buffer->state != BUFFER_PAGED || buffer->restoring)
        return;
    if (!buffer->swept)
        LIST_INSERT_HEAD(&buffer->device->to_sweep, buffer, sweep_link);
    buffer->swept = true;
    count_kept(buffer);
}

static void stop_sweeping(buffer_t *buffer)
{
    if (buffer->swept)
        LIST_REMOVE(buffer, sweep_link);
    buffer->swept = false;
}

void device_sweep(device_t *device, int64_t now_us)
{
    if (now_us - device->swept_us < SWEEP_US)
        return;
    device->swept_us = now_us;
    device->fresh_bytes = 0;
    for (buffer_t *next, *buffer = LIST_FIRST(&device->to_sweep); buffer; buffer = next) {
        next = LIST_NEXT(buffer, sweep_link);
        if (!paged_sweep(&buffer->paged))
            stop_sweeping(buffer);
        count_kept(buffer);
    }
}

static void start_paging(buffer_t *buffer)
{
    char name[DROP_IN_NAME_BYTES];
    sound_file_name(&buffer->file, name);
    streamd_register_asset(drop_in.client, name, STREAMD_KIND_SOUND, &buffer->asset);
    buffer->state = BUFFER_PAGED;
}

static bool find_file(sound_file_t *file)
{
    if (!(file->order = folder_order_of(&drop_in.folder, file->hash)))
        return false;
    state_unlock();
    bool found = sound_file_open(file, drop_in.shared->folder);
    state_lock();
    return found;
}

bool buffer_find_file(buffer_t *buffer)
{
    return find_file(&buffer->file);
}

void buffer_stored(buffer_t *buffer)
{
    TAILQ_REMOVE(&drop_in.waiting, buffer, waiting_link);
    start_paging(buffer);
    if (!buffer->played)
        paged_release_from(&buffer->paged, 0);
    buffer_touched(buffer);
}

static void count_read(const buffer_t *buffer, range_t gap, bool read)
{
    drop_in.shared->failed_reads += !read;
    drop_in.shared->file_bytes +=
        (gap.end - gap.start) * pcm_frame_bytes(pcm_stored_format(buffer->file.format));
}

void buffer_read(buffer_t *buffer, range_t gap)
{
    count_read(buffer, gap, sound_file_read(&buffer->file, gap, drop_in.scratch));
    paged_fill(&buffer->paged, gap, drop_in.scratch);
    buffer_touched(buffer);
}

static void read_unlocked(buffer_t *buffer, range_t gap, void *scratch)
{
    state_unlock();
    count_read(buffer, gap, sound_file_read(&buffer->file, gap, scratch));
    state_lock();
    if (buffer->state == BUFFER_PAGED && (buffer->restoring || !drop_in.exiting)) {
        paged_fill(&buffer->paged, gap, scratch);
        buffer_touched(buffer);
    }
}

void buffer_read_unlocked(buffer_t *buffer, range_t gap, void *scratch)
{
    buffer->workers++;
    read_unlocked(buffer, gap, scratch);
    buffer_put(buffer);
}

void buffer_put(buffer_t *buffer)
{
    if (--buffer->workers || buffer_is_followed(buffer))
        return;
    sound_file_close(&buffer->file);
    if (buffer->state == BUFFER_DELETED)
        free(buffer);
}

static void stop_following(buffer_t *buffer, buffer_state_t state, size_t bytes)
{
    if (buffer->state == BUFFER_WAITING)
        TAILQ_REMOVE(&drop_in.waiting, buffer, waiting_link);
    drop_in.paged_count -= buffer_is_followed(buffer);
    stop_sweeping(buffer);
    bursts_remove(&drop_in.bursts, &buffer->member, drop_in.client);
    free(buffer->paged.pages);
    buffer->paged = (paged_t){0};
    buffer->state = state;
    set_bytes(buffer, bytes);
    if (!buffer->workers)
        sound_file_close(&buffer->file);
}

/* Another thread may finish first, or delete the buffer. */
static void restore(buffer_t *buffer)
{
    void *scratch = memory_zeroed(1, SCRATCH_BYTES);
    buffer->restoring = true;
    buffer->workers++;
    stop_sweeping(buffer);
    range_t rest = {0, buffer->paged.frames}, gap;
    while (buffer->state == BUFFER_PAGED &&
           (gap = paged_first_gap(&buffer->paged, rest, SCRATCH_BYTES)).end) {
        read_unlocked(buffer, gap, scratch);
        rest.start = gap.start;
    }
    if (!--buffer->workers && !buffer_is_followed(buffer))
        sound_file_close(&buffer->file);
    free(scratch);
}

void buffer_pass_through(buffer_t *buffer, pass_reason_t reason)
{
    if (!buffer_is_followed(buffer))
        return;
    if (buffer->state == BUFFER_PAGED && !buffer->paged.observed)
        restore(buffer);
    if (!buffer_is_followed(buffer))
        return;
    buffer->reason = reason;
    drop_in.shared->passed[reason]++;
    stop_following(buffer, BUFFER_WHOLE, buffer->bytes);
}

void buffer_read_back(ALuint id, pass_reason_t reason)
{
    state_lock();
    buffer_t *buffer = state_buffer(id);
    if (buffer) {
        buffer->workers++; /* keeps the record too */
        buffer_pass_through(buffer, reason);
        buffer_put(buffer);
    }
    state_unlock();
}

static size_t real_bytes(ALuint id)
{
    ALint bytes = 0;
    real.alGetBufferi(id, AL_SIZE, &bytes);
    return (size_t)MAX(bytes, 0);
}

void buffer_set_queued(buffer_t *buffer, bool queued)
{
    if (!buffer || queued == (buffer->state == BUFFER_QUEUED))
        return;
    if (queued && buffer->state == BUFFER_WHOLE) {
        /* It was counted for another reason before we knew this one. */
        drop_in.shared->passed[buffer->reason]--;
        drop_in.shared->passed[PASS_QUEUED]++;
    }
    buffer_pass_through(buffer, PASS_QUEUED);
    buffer->reason = PASS_QUEUED;
    buffer->state = queued ? BUFFER_QUEUED : BUFFER_WHOLE;
    set_bytes(buffer, queued ? 0 : real_bytes((ALuint)buffer->id));
}

void buffer_forget(void *record)
{
    buffer_t *buffer = record;
    drop_in.shared->passed[PASS_SHORT_LIVED] += buffer->state == BUFFER_WAITING;
    stop_following(buffer, BUFFER_DELETED, 0);
    if (!buffer->workers)
        free(buffer);
}

/* True only if OpenAL is sure to accept the upload, unless the buffer is in use. */
static bool is_plain_pcm(const upload_t *upload, pcm_format_t *pcm)
{
    ALsizei bytes = upload->bytes, rate = upload->rate;
    ALint alignment = 0;
    if (drop_in.unsupported)
        return false;
    real.alGetBufferi(upload->id, AL_UNPACK_BLOCK_ALIGNMENT_SOFT, &alignment);
    if (alignment > 1 || bytes < 0 || rate < 1 || rate > MAX_RATE)
        return false;
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        for (unsigned shift = 0; shift < 3; shift++)
            if (formats[i].by_sample_bytes[shift] == upload->format) {
                *pcm = (pcm_format_t){(uint32_t)rate, formats[i].channels, (uint16_t)(1 << shift)};
                return (size_t)bytes % pcm_frame_bytes(*pcm) == 0;
            }
    return false;
}

/* Returns OpenAL's storage for the samples, which stays where it is until the buffer is given other
 * samples or deleted. If the buffer is in use, returns NULL with the error that alBufferData gives.
 */
static void *make_storage(ALuint id, ALenum format, const void *data, ALsizei bytes, ALsizei rate)
{
    state_unlock();
    real.alBufferStorageSOFT(id, format, data, bytes, rate, MAP_READ_AND_WRITE);
    state_lock();
    void *samples = real.alMapBufferSOFT(id, 0, bytes, MAP_READ_AND_WRITE);
    if (samples)
        real.alUnmapBufferSOFT(id);
    return real_bytes(id) == (size_t)bytes ? samples : NULL;
}

/* Of a sound that is in the folder, only the first frames are ever copied. */
static void keep_start(buffer_t *buffer, const uint8_t *data, size_t bytes)
{
    paged_t *paged = &buffer->paged;
    size_t fresh = MIN(FRESH_BYTES_EACH, FRESH_BYTES - buffer->device->fresh_bytes);
    paged_release_from(paged, (paged->head_bytes + fresh) / pcm_frame_bytes(paged->format));
    size_t gap_end = paged->tail_offset;
    size_t gap_start = gap_end - paged_missing_bytes(paged);
    buffer->device->fresh_bytes += gap_start - paged->head_bytes;
    if (paged->observed)
        return;
    memcpy(paged->samples, data, gap_start);
    memcpy(paged->samples + gap_end, data + gap_end, bytes - gap_end);
}

/* Takes the file. */
static bool follow(buffer_t *buffer, const upload_t *upload, sound_file_t *file, size_t head_bytes)
{
    pcm_format_t pcm = file->format;
    size_t bytes = (size_t)upload->bytes, frames = file->frames;
    bool measure = drop_in.shared->measure, found = file->mapping;
    buffer->file = *file;
    file->mapping = NULL;
    void *samples =
        make_storage(upload->id, upload->format, found && !measure ? NULL : upload->data,
                     upload->bytes, upload->rate);
    if (!samples) {
        sound_file_close(&buffer->file);
        return false;
    }
    buffer->mappable = true;
    buffer->loaded_us = clock_now_us();
    buffer->paged = (paged_t){samples, pcm, frames, .observed = measure};
    paged_init(&buffer->paged, head_bytes, NEW_ARRAY(uint8_t, paged_count_pages(&buffer->paged)));
    bursts_add(&drop_in.bursts, &buffer->member, buffer->file.hash, buffer->loaded_us);
    drop_in.paged_count++;
    if (found) {
        drop_in.shared->found_sounds++;
        keep_start(buffer, upload->data, bytes);
        start_paging(buffer);
    } else {
        buffer->state = BUFFER_WAITING;
        TAILQ_INSERT_TAIL(&drop_in.waiting, buffer, waiting_link);
    }
    set_bytes(buffer, bytes);
    buffer_touched(buffer);
    return true;
}

static size_t head_bytes_of(const device_t *device, pcm_format_t pcm)
{
    return (size_t)(device_head_us(device) * pcm.rate / 1000000) * pcm_frame_bytes(pcm);
}

/* Returns false, with the reason set, if the upload is still to be done. */
static bool try_to_follow(buffer_t *buffer, const upload_t *upload, pcm_format_t pcm,
                          sound_file_t *file)
{
    size_t head_bytes = head_bytes_of(buffer->device, pcm);
    if (!paged_can_gain((size_t)upload->bytes, head_bytes))
        buffer->reason = PASS_SMALL;
    else if (drop_in.paged_count == MAX_PAGED_BUFFERS)
        buffer->reason = PASS_TOO_MANY;
    else if (file->hash && follow(buffer, upload, file, head_bytes))
        return true;
    else
        buffer->reason = PASS_ACCESSED;
    return false;
}

static void upload_whole(const upload_t *upload)
{
    real.alBufferData(upload->id, upload->format, upload->data, upload->bytes, upload->rate);
}

/* Needs both locks. NULL if it is no buffer on a device that we follow. */
static device_t *device_of(ALuint id)
{
    const context_t *context = state_current_context();
    return context && id && real.alIsBuffer(id) ? context->device : NULL;
}

/* The slow part of an upload, which holds no lock meanwhile. Returns the sound's file, mapped if
 * the folder has it, or one with no hash if the buffer will not be followed. */
static sound_file_t prepare(const upload_t *upload)
{
    pcm_format_t pcm;
    state_lock_buffers();
    const device_t *device = device_of(upload->id);
    const buffer_t *old = state_buffer(upload->id);
    bool may_fail = !device || !is_plain_pcm(upload, &pcm) || (old && old->sources);
    bool gains = !may_fail && upload->data && !(old && old->state == BUFFER_QUEUED) &&
                 paged_can_gain((size_t)upload->bytes, head_bytes_of(device, pcm));
    state_unlock_buffers();
    if (may_fail)
        buffer_read_back(upload->id, PASS_ACCESSED);
    if (!gains)
        return (sound_file_t){0};
    sound_file_t file =
        sound_file_of(upload->data, pcm, (size_t)upload->bytes / pcm_frame_bytes(pcm));
    state_lock();
    find_file(&file);
    state_unlock();
    return file;
}

static void replace(device_t *device, const upload_t *upload, sound_file_t *file)
{
    ALuint id = upload->id;
    buffer_t *old = id_map_find(&device->buffers, id);
    pcm_format_t pcm;
    bool plain = is_plain_pcm(upload, &pcm);
    /* If the call fails, the old samples must still be there. */
    if (old && (!plain || old->sources))
        buffer_pass_through(old, PASS_ACCESSED);
    if (old && (old->sources || old->state == BUFFER_QUEUED)) {
        upload_whole(upload);
        return;
    }
    buffer_t *buffer = NEW(buffer_t);
    *buffer = (buffer_t){.id = id, .device = device, .mappable = old && old->mappable};
    if (old)
        buffer_forget(id_map_remove(&device->buffers, id));
    id_map_add(&device->buffers, buffer);
    buffer->reason = drop_in.unsupported ? PASS_UNSUPPORTED : PASS_FORMAT;
    if (plain && try_to_follow(buffer, upload, pcm, file))
        return;
    state_unlock();
    upload_whole(upload);
    state_lock();
    drop_in.shared->passed[buffer->reason]++;
    set_bytes(buffer, real_bytes(id));
}

void buffer_upload(const upload_t *upload)
{
    sound_file_t file = prepare(upload);
    state_lock_buffers();
    device_t *device = device_of(upload->id);
    if (device)
        replace(device, upload, &file);
    else
        upload_whole(upload);
    state_unlock_buffers();
    sound_file_close(&file);
}
