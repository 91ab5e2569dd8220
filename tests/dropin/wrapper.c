/* A library that uses OpenAL, and has a name that begins like OpenAL's own. */
#include <AL/alc.h>

__attribute__((visibility("default"))) ALCcontext *wrapper_context(void);

ALCcontext *wrapper_context(void)
{
    return alcGetCurrentContext();
}
