/* The real OpenAL: the library that the game would have loaded without us. */
#ifndef STREAMD_DROPIN_REAL_H
#define STREAMD_DROPIN_REAL_H

#include <AL/alext.h>
#include <stdbool.h>

#define EXPORTED __attribute__((visibility("default")))

typedef void (*real_callback_t)(void);

#define HOOK(result, name, count, ...) EXPORTED result name(__VA_ARGS__);
#define FORWARD HOOK
#define HIDDEN(result, name, count, ...) result name(__VA_ARGS__);
/* The symbol of such a name is made in exports.c. */
#define OPTIONAL(result, name, count, ...) result name(__VA_ARGS__) __asm__("ours_" #name);
#define OPTIONAL_HOOK OPTIONAL
#include "client/dropin/functions.def"
#undef HOOK
#undef HIDDEN
#undef OPTIONAL

/* A function that this OpenAL lacks is NULL. */
typedef struct real_openal {
#define HOOK(result, name, count, ...) __typeof__(name) *(name);
#define HIDDEN HOOK
#define OPTIONAL HOOK
#include "client/dropin/functions.def"
#undef OPTIONAL
#undef OPTIONAL_HOOK
#undef HOOK
#undef HIDDEN
#undef FORWARD
    _Atomic bool loaded;
} real_openal_t;

extern real_openal_t real;

/* Fills in `real`, once. If there is no OpenAL it ends the process with a message, as the dynamic
 * linker would have. Any thread. */
void real_load(void);

#endif
