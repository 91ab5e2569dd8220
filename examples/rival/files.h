/* The Vorbis player's files: banks that are held in memory, and streams that are read as they play.
 * One thread reads from the modelled device, and serves streams before banks. A bank is charged as
 * one packed file, so it costs a single seek. Any thread may make these calls, and none waits for
 * the device. */
#ifndef STREAMD_RIVAL_FILES_H
#define STREAMD_RIVAL_FILES_H

#include "daemon/core/types/vocabulary.h"

#include <semaphore.h>

typedef struct files files_t;
typedef struct stream stream_t;

/* `banks` is a CSV file of context, asset and latency, or NULL. Sounds of high latency, which is
 * music, are left out of their banks. `arrived` is posted after each read that a stream waits for.
 */
files_t *files_open(const char *root, const device_model_t *device, const char *banks,
                    sem_t *arrived);
void files_close(files_t *files);

/* Loads or drops a bank. A sound stays in memory for as long as it plays. */
void files_hold_bank(files_t *files, uint64_t context, bool wanted);

/* From memory if a bank that is loaded or loading has the sound, and otherwise from the device. */
stream_t *stream_open(files_t *files, const char *name, bool loop);
void stream_close(stream_t *stream);

/* Whether its first bytes are there. The calls below need that, and one thread for a stream. */
bool stream_is_ready(stream_t *stream);

/* Returns 0 while the next bytes are missing, and at the file's end. */
size_t stream_read(stream_t *stream, void *buffer, size_t bytes);
bool stream_is_at_end(const stream_t *stream);

/* From the end of a stream that loops, goes back to its start. */
void stream_rewind(stream_t *stream);

#endif
