/* Which of OpenAL's formats holds a sound. */
#ifndef STREAMD_CLIENT_OPENAL_FORMAT_H
#define STREAMD_CLIENT_OPENAL_FORMAT_H

#include <streamd/streamd.h>

#include <AL/alext.h>

#define MAX_SAMPLE_RATE 768000

/* `multichannel` is whether OpenAL has AL_EXT_MCFORMATS. */
static inline streamd_status format_of(const streamd_info *info, bool multichannel, ALenum *format)
{
    static const ALenum formats[] = {
        [1] = AL_FORMAT_MONO16,  [2] = AL_FORMAT_STEREO16, [4] = AL_FORMAT_QUAD16,
        [6] = AL_FORMAT_51CHN16, [7] = AL_FORMAT_61CHN16,  [8] = AL_FORMAT_71CHN16,
    };
    if (info->kind != STREAMD_KIND_SOUND)
        return STREAMD_ERROR_WRONG_KIND;
    *format = info->channels <= (multichannel ? 8U : 2U) ? formats[info->channels] : AL_NONE;
    bool playable = *format != AL_NONE && info->sample_rate <= MAX_SAMPLE_RATE;
    return playable ? STREAMD_OK : STREAMD_ERROR_UNSUPPORTED;
}

#endif
