/* Stands for a game's own copy of OpenAL, from before the extensions. */
#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED void *alcOpenDevice(const char *name);
EXPORTED const char *alGetString(int which);

void *alcOpenDevice(const char *name)
{
    (void)name;
    return NULL;
}

const char *alGetString(int which)
{
    (void)which;
    return "old";
}
