/* The OpenAL calls that are only forwarded, and the two that hand out functions by name. */
#include "base/memory.h"
#include "client/dropin/buffer.h"

#define PARAMETERS_0(A) void
#define PARAMETERS_1(A) A a
#define PARAMETERS_2(A, B) A a, B b
#define PARAMETERS_3(A, B, C) A a, B b, C c
#define PARAMETERS_4(A, B, C, D) A a, B b, C c, D d
#define PARAMETERS_5(A, B, C, D, E) A a, B b, C c, D d, E e
#define ARGUMENTS_0
#define ARGUMENTS_1 a
#define ARGUMENTS_2 a, b
#define ARGUMENTS_3 a, b, c
#define ARGUMENTS_4 a, b, c, d
#define ARGUMENTS_5 a, b, c, d, e

#define HOOK(...)
#define HIDDEN(...)
#define FORWARD(result, name, count, ...)                                                          \
    result name(PARAMETERS_##count(__VA_ARGS__))                                                   \
    {                                                                                              \
        real_load();                                                                               \
        return real.name(ARGUMENTS_##count);                                                       \
    }
/* Each lookup of an indirect function asks its resolver, so dlsym gives NULL for a call that the
 * real library lacks. A resolver can run while the program is linked, before any initialiser. */
#define OPTIONAL_HOOK(result, name, ...)                                                           \
    __attribute__((used, no_sanitize("address", "thread",                                          \
                                     "undefined"))) static __typeof__(name) *resolve_##name(void)  \
    {                                                                                              \
        return real.loaded && !real.name ? NULL : (name);                                          \
    }                                                                                              \
    EXPORTED __typeof__(name) exported_##name __asm__(#name)                                       \
        __attribute__((ifunc("resolve_" #name)));
#define OPTIONAL(...) FORWARD(__VA_ARGS__) OPTIONAL_HOOK(__VA_ARGS__)
#include "client/dropin/functions.def"
#undef HOOK
#undef HIDDEN
#undef FORWARD
#undef OPTIONAL
#undef OPTIONAL_HOOK

static const struct {
    const char *name;
    void *ours;
    void *real; /* where its pointer is kept */
} functions[] = {
#define HOOK(result, name, ...) {#name, (void *)(name), &real.name},
#define HIDDEN HOOK
#define FORWARD HOOK
#define OPTIONAL HOOK
#define OPTIONAL_HOOK HOOK
#include "client/dropin/functions.def"
};

static void pass_through(void *buffer, void *unused)
{
    (void)unused;
    buffer_pass_through(buffer, PASS_UNSUPPORTED);
}

/* Such as the calls of AL_EXT_direct_context, with which a game could play or free a buffer behind
 * our back. */
static bool can_bypass_hooks(const char *name)
{
    return !strncmp(name, "al", 2) &&
           (strstr(name, "Buffer") || strstr(name, "Source") || strstr(name, "ProcAddress"));
}

static void *stand_in_for(const char *name, void *address)
{
    if (!address)
        return NULL;
    size_t i = 0;
    while (i < COUNT_OF(functions) && strcmp(functions[i].name, name) != 0)
        i++;
    state_lock_buffers();
    if (i < COUNT_OF(functions)) {
        if (!memcmp(functions[i].real, &(void *){NULL}, sizeof address))
            memcpy(functions[i].real, &address, sizeof address);
        address = functions[i].ours;
    } else if (can_bypass_hooks(name) && !drop_in.unsupported) {
        drop_in.unsupported = true;
        device_t *device;
        LIST_FOREACH (device, &drop_in.devices, link)
            id_map_each(&device->buffers, pass_through, NULL);
    }
    state_unlock_buffers();
    return address;
}

void *alGetProcAddress(const ALchar *name)
{
    real_load();
    return stand_in_for(name, real.alGetProcAddress(name));
}

void *alcGetProcAddress(ALCdevice *device, const ALCchar *name)
{
    real_load();
    return stand_in_for(name, real.alcGetProcAddress(device, name));
}
