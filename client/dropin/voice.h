/* Keeps the pages ahead of each playing source filled, and reports its plays. They come from the
 * daemon's heap. The file is read instead if the daemon cannot serve them, or is about to be late.
 *
 * Every function needs the lock, and unless it says otherwise, the voice's context to be current.
 */
#ifndef STREAMD_DROPIN_VOICE_H
#define STREAMD_DROPIN_VOICE_H

#include "client/dropin/state.h"

/* The voice of a source of the current context, or NULL. */
voice_t *voice_find(ALuint source);

/* Call it after anything that may have changed a source's AL_BUFFER. */
void voice_check_buffer(ALuint source);

/* Call these around a call that plays the source, moves it or changes its pace. `voice` may be
 * NULL. */
void voice_before_change(voice_t *voice);
void voice_after_change(voice_t *voice);
void voice_after_play(voice_t *voice);

/* Call it before setting an offset, in any unit, so that the mixer finds the frames there. */
void voice_before_seek(voice_t *voice, ALenum unit, double offset);

/* The source has been deleted. The voice must be out of its context's map. Needs no context. */
void voice_forget(void *voice);

/* Tends every active voice, and returns how soon to do so again. Needs no context. */
int64_t voices_tend(void);

/* Fills all that a loopback device is about to render. May block. Needs no context. */
void voices_prepare_render(device_t *device, int64_t us);

#endif
