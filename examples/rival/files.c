#include "examples/rival/files.h"

#include "base/clock.h"
#include "base/memory.h"
#include "daemon/assets/device.h"
#include "daemon/sheets/sheet.h"
#include "schema/names.h"

#include <err.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

/* A stream's buffer is refilled whenever half of it is free. */
enum {
    BUFFER_BYTES = 64 * 1024
};

/* A row of the banks. */
typedef struct held {
    uint64_t context, id;
    char *name;
    bool wanted;
    unsigned plays;
    uint8_t *bytes;
    size_t size;
} held_t;

/* Places count on through a loop's laps, and the buffer is a ring. */
struct stream {
    files_t *files;
    held_t *held;
    const char *name;
    bool loop, closed, ready, starved;
    int file;
    uint8_t *buffer;
    uint64_t source, size, filled, taken, lap_start;
    TAILQ_ENTRY(stream) link;
};

struct files {
    int root;
    device_t *device;
    sem_t *arrived;
    pthread_t thread;
    pthread_mutex_t lock; /* for all below, and the streams; never held while reading */
    pthread_cond_t work;
    bool closing, untidy;
    held_t *held;
    size_t held_count, held_capacity;
    uint64_t bank_place, last_source;
    TAILQ_HEAD(, stream) streams;
};

static int open_file(const files_t *files, const char *name, uint64_t *size)
{
    struct stat status;
    int file = openat(files->root, name, O_RDONLY | O_CLOEXEC);
    if (file < 0 || fstat(file, &status) || status.st_size == 0)
        err(1, "cannot read %s", name);
    *size = (uint64_t)status.st_size;
    return file;
}

static void read_file(int file, void *buffer, size_t bytes, uint64_t offset)
{
    if (pread(file, buffer, bytes, (off_t)offset) != (ssize_t)bytes)
        err(1, "cannot read a sound");
}

static void load_held(files_t *files, held_t *held)
{
    uint64_t size, from = files->bank_place, source = held->context;
    int64_t began_us = clock_now_us();
    pthread_mutex_unlock(&files->lock);
    int file = open_file(files, held->name, &size);
    uint8_t *bytes = NEW_ARRAY(uint8_t, size);
    read_file(file, bytes, size, 0);
    close(file);
    device_charge(files->device, (device_read_t){source, from, from + size, size, began_us});
    pthread_mutex_lock(&files->lock);
    files->bank_place += size;
    held->bytes = bytes;
    held->size = size;
    if (held->plays)
        sem_post(files->arrived);
}

static size_t refill_bytes(const stream_t *stream)
{
    uint64_t room = BUFFER_BYTES - (stream->filled - stream->taken);
    if (room < BUFFER_BYTES / 2)
        return 0;
    return stream->loop || !stream->ready ? room : MIN(room, stream->size - stream->filled);
}

static void refill(files_t *files, stream_t *stream)
{
    uint64_t from = stream->filled, to = from + refill_bytes(stream), size = stream->size;
    int64_t began_us = clock_now_us();
    pthread_mutex_unlock(&files->lock);
    if (!stream->buffer) {
        stream->file = open_file(files, stream->name, &size);
        to = stream->loop ? to : MIN(to, size);
        stream->buffer = NEW_ARRAY(uint8_t, to);
    }
    for (uint64_t at = from, part; at < to; at += part) {
        part = MIN(to - at, MIN(size - at % size, BUFFER_BYTES - at % BUFFER_BYTES));
        read_file(stream->file, stream->buffer + at % BUFFER_BYTES, part, at % size);
    }
    device_charge(files->device, (device_read_t){stream->source, from, to, to - from, began_us});
    pthread_mutex_lock(&files->lock);
    if (!stream->ready || stream->starved)
        sem_post(files->arrived);
    if (!stream->ready)
        stream->size = size;
    stream->filled = to;
    stream->ready = true;
    stream->starved = false;
}

static bool serve_a_stream(files_t *files)
{
    stream_t *stream;
    TAILQ_FOREACH (stream, &files->streams, link)
        if (stream->closed || refill_bytes(stream) > 0)
            break;
    if (!stream)
        return false;
    if (!stream->closed) {
        refill(files, stream);
        return true;
    }
    TAILQ_REMOVE(&files->streams, stream, link);
    if (stream->buffer)
        close(stream->file);
    free(stream->buffer);
    free(stream);
    return true;
}

static bool serve_the_banks(files_t *files)
{
    held_t *missing = NULL;
    bool freed = false;
    for (held_t *held = files->held; files->untidy && held < files->held + files->held_count;
         held++) {
        if (held->bytes && !held->wanted && !held->plays) {
            free(held->bytes);
            held->bytes = NULL;
            freed = true;
        }
        if (!missing && !held->bytes && (held->wanted || held->plays))
            missing = held;
    }
    files->untidy = missing;
    if (freed) {
        pthread_mutex_unlock(&files->lock);
        malloc_trim(0);
        pthread_mutex_lock(&files->lock);
    }
    if (missing)
        load_held(files, missing);
    return missing || freed;
}

static void *run_reader(void *argument)
{
    files_t *files = argument;
    pthread_mutex_lock(&files->lock);
    while (true) {
        if (serve_a_stream(files) || serve_the_banks(files))
            continue;
        if (files->closing)
            break;
        pthread_cond_wait(&files->work, &files->lock);
    }
    pthread_mutex_unlock(&files->lock);
    return NULL;
}

static void read_banks(files_t *files, const char *path)
{
    enum {
        CONTEXT,
        ASSET,
        LATENCY
    };
    static const sheet_column_t columns[] = {{"context", true}, {"asset", true}, {"latency", true}};
    sheet_t *sheet = sheet_open(path);
    sheet_start(sheet, columns, COUNT_OF(columns));
    while (sheet_next(sheet)) {
        streamd_latency level = STREAMD_LATENCY_HIGH;
        if (!latency_parse(sheet_text(sheet, LATENCY), &level))
            sheet_reject(sheet, LATENCY, "is not low, med or high");
        if (level == STREAMD_LATENCY_HIGH)
            continue;
        const char *name = sheet_text(sheet, ASSET);
        RESERVE(files->held, files->held_capacity, files->held_count + 1);
        files->held[files->held_count++] = (held_t){.context = name_id(sheet_text(sheet, CONTEXT)),
                                                    .id = name_id(name),
                                                    .name = text_copy(name)};
    }
    failure_t failure;
    if (!sheet_close(sheet, &failure))
        errx(1, "%s", failure.text);
}

files_t *files_open(const char *root, const device_model_t *device, const char *banks,
                    sem_t *arrived)
{
    files_t *files = NEW(files_t);
    files->root = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (files->root < 0)
        err(1, "cannot open %s", root);
    files->device = device_create(device);
    files->arrived = arrived;
    TAILQ_INIT(&files->streams);
    if (banks)
        read_banks(files, banks);
    pthread_mutex_init(&files->lock, NULL);
    pthread_cond_init(&files->work, NULL);
    if (pthread_create(&files->thread, NULL, run_reader, files))
        errx(1, "cannot start a thread");
    return files;
}

static void wake_and_unlock(files_t *files)
{
    pthread_cond_signal(&files->work);
    pthread_mutex_unlock(&files->lock);
}

void files_close(files_t *files)
{
    pthread_mutex_lock(&files->lock);
    files->closing = true;
    wake_and_unlock(files);
    pthread_join(files->thread, NULL);
    for (size_t i = 0; i < files->held_count; i++) {
        free(files->held[i].bytes);
        free(files->held[i].name);
    }
    free(files->held);
    device_destroy(files->device);
    close(files->root);
    free(files);
}

void files_hold_bank(files_t *files, uint64_t context, bool wanted)
{
    pthread_mutex_lock(&files->lock);
    for (size_t i = 0; i < files->held_count; i++)
        if (files->held[i].context == context)
            files->held[i].wanted = wanted;
    files->untidy = true;
    wake_and_unlock(files);
}

stream_t *stream_open(files_t *files, const char *name, bool loop)
{
    stream_t *stream = NEW(stream_t);
    *stream = (stream_t){.files = files, .name = name, .loop = loop};
    uint64_t id = name_id(name);
    pthread_mutex_lock(&files->lock);
    for (held_t *held = files->held; held < files->held + files->held_count; held++)
        if (held->id == id && (held->bytes || (held->wanted && !stream->held)))
            stream->held = held;
    if (stream->held) {
        stream->held->plays++;
    } else {
        stream->source = ++files->last_source;
        TAILQ_INSERT_TAIL(&files->streams, stream, link);
        pthread_cond_signal(&files->work);
    }
    pthread_mutex_unlock(&files->lock);
    return stream;
}

void stream_close(stream_t *stream)
{
    files_t *files = stream->files;
    held_t *held = stream->held;
    pthread_mutex_lock(&files->lock);
    stream->closed = true;
    if (held) {
        files->untidy |= --held->plays == 0 && !held->wanted;
        free(stream);
    }
    if (!held || files->untidy)
        pthread_cond_signal(&files->work);
    pthread_mutex_unlock(&files->lock);
}

bool stream_is_ready(stream_t *stream)
{
    pthread_mutex_lock(&stream->files->lock);
    if (stream->held && stream->held->bytes) {
        stream->size = stream->held->size;
        stream->ready = true;
    }
    bool ready = stream->ready;
    pthread_mutex_unlock(&stream->files->lock);
    return ready;
}

size_t stream_read(stream_t *stream, void *buffer, size_t bytes)
{
    pthread_mutex_lock(&stream->files->lock);
    uint64_t at = stream->taken;
    bytes = MIN(bytes, stream->lap_start + stream->size - at);
    if (stream->held) {
        memcpy(buffer, stream->held->bytes + at - stream->lap_start, bytes);
    } else {
        stream->starved = bytes > 0 && at == stream->filled;
        bytes = MIN(bytes, MIN(stream->filled - at, BUFFER_BYTES - at % BUFFER_BYTES));
        memcpy(buffer, stream->buffer + at % BUFFER_BYTES, bytes);
    }
    stream->taken += bytes;
    if (!stream->held && refill_bytes(stream) > 0)
        pthread_cond_signal(&stream->files->work);
    pthread_mutex_unlock(&stream->files->lock);
    return bytes;
}

bool stream_is_at_end(const stream_t *stream)
{
    return stream->taken == stream->lap_start + stream->size;
}

void stream_rewind(stream_t *stream)
{
    stream->lap_start = stream->taken;
}
