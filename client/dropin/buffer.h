/* A static buffer's life: uploaded, written to the folder, paged, and deleted or passed through.
 * A function needs the lock unless it says otherwise. */
#ifndef STREAMD_DROPIN_BUFFER_H
#define STREAMD_DROPIN_BUFFER_H

#include "client/dropin/state.h"

/* How long a sound's head lasts on this device. */
int64_t device_head_us(const device_t *device);

/* Gives back the pages that nobody has wanted for a while. Call it after wanting pages for every
 * active voice of the device. */
void device_sweep(device_t *device, int64_t now_us);

typedef struct upload {
    ALuint id;
    ALenum format;
    const void *data;
    ALsizei bytes;
    ALsizei rate;
} upload_t;

/* Does what alBufferData does, in the current context. Takes the locks itself. */
void buffer_upload(const upload_t *upload);

bool buffer_is_followed(const buffer_t *buffer);

/* Maps the buffer's file if the folder has it. Releases the lock meanwhile. */
bool buffer_find_file(buffer_t *buffer);

/* Starts paging a waiting buffer, whose file is now mapped. */
void buffer_stored(buffer_t *buffer);

/* Call it after wanting or filling pages. */
void buffer_touched(buffer_t *buffer);

/* Fills a gap from the file. May block. */
void buffer_read(buffer_t *buffer, range_t gap);

/* The same, with the lock released meanwhile, after which the buffer may be gone. */
void buffer_read_unlocked(buffer_t *buffer, range_t gap, void *scratch);

/* Gives OpenAL all the samples again, for good. A paged buffer needs both locks, and blocks.
 * `buffer` may be NULL. */
void buffer_pass_through(buffer_t *buffer, pass_reason_t reason);

/* The same, and takes the lock itself. Call it before taking both, so that only this thread waits
 * for the disk. */
void buffer_read_back(ALuint id, pass_reason_t reason);

/* A buffer that a source has as its AL_BUFFER is static again, even if it was once queued. */
void buffer_set_queued(buffer_t *buffer, bool queued);

/* Forgets a buffer whose storage is gone. It must be out of its device's map. */
void buffer_forget(void *record);

/* Ends a use that was counted in `workers`. */
void buffer_put(buffer_t *buffer);

#endif
