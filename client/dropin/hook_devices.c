/* The OpenAL calls that make, reset and end contexts and devices, and render a loopback device.
 * Ending either joins threads that may be calling us, so the lock is not held across those calls.
 */
#include "base/memory.h"
#include "client/dropin/buffer.h"
#include "client/dropin/threads.h"
#include "client/dropin/voice.h"

#include <sys/param.h>

/* A sound server may take more at once than the device says. */
#define MIN_PERIOD_US 20000
#define MAX_PERIOD_US 250000

static device_t *add_device(const ALCdevice *opened)
{
    device_t *device = NEW(device_t);
    device->id = (uintptr_t)opened;
    LIST_INSERT_HEAD(&drop_in.devices, device, link);
    return device;
}

ALCdevice *alcLoopbackOpenDeviceSOFT(const ALCchar *name)
{
    real_load();
    ALCdevice *opened = real.alcLoopbackOpenDeviceSOFT(name);
    state_lock();
    if (opened)
        add_device(opened)->loopback = true;
    state_unlock();
    return opened;
}

static void mark_destroyed(context_t *context)
{
    id_map_clear(&context->voices, voice_forget);
    context->destroyed = true;
    if (drop_in.heard == context)
        drop_in.heard = NULL;
}

static void forget_context(context_t *context)
{
    mark_destroyed(context);
    LIST_REMOVE(context, link);
    free(context);
}

static void update_period(device_t *device, ALCdevice *opened)
{
    ALCint refresh = 0;
    if (!drop_in.unsupported && !device->loopback)
        real.alcGetIntegerv(opened, ALC_REFRESH, 1, &refresh);
    device->period_us = refresh > 0 ? 1000000 / refresh : 0;
    device->period_us = MIN(MAX(device->period_us, MIN_PERIOD_US), MAX_PERIOD_US);
}

static void add_context(ALCdevice *opened, ALCcontext *created)
{
    device_t *device = state_device(opened);
    device = device ? device : add_device(opened);
    update_period(device, opened);
    context_t *earlier = state_context(created);
    if (earlier)
        forget_context(earlier);
    context_t *context = NEW(context_t);
    *context = (context_t){.real = created, .device = device};
    LIST_INSERT_HEAD(&drop_in.contexts, context, link);
    drop_in.shared->contexts_created++;
}

ALCcontext *alcCreateContext(ALCdevice *opened, const ALCint *attributes)
{
    real_load();
    ALCcontext *created = real.alcCreateContext(opened, attributes);
    if (!created)
        return NULL;
    state_lock();
    if (threads_start())
        add_context(opened, created);
    state_unlock();
    return created;
}

static ALCboolean after_reset(ALCdevice *opened, ALCboolean done)
{
    state_lock();
    device_t *device = state_device(opened);
    if (done && device && device->period_us)
        update_period(device, opened);
    state_unlock();
    return done;
}

ALCboolean alcResetDeviceSOFT(ALCdevice *opened, const ALCint *attributes)
{
    real_load();
    return after_reset(opened, real.alcResetDeviceSOFT(opened, attributes));
}

ALCboolean alcReopenDeviceSOFT(ALCdevice *opened, const ALCchar *name, const ALCint *attributes)
{
    return after_reset(opened, real.alcReopenDeviceSOFT(opened, name, attributes));
}

void alcDestroyContext(ALCcontext *destroyed)
{
    state_lock();
    context_t *context = state_context(destroyed);
    if (context)
        mark_destroyed(context);
    state_unlock();
    real.alcDestroyContext(destroyed);
}

ALCboolean alcCloseDevice(ALCdevice *closed)
{
    state_lock_buffers();
    device_t *device = state_device(closed);
    if (device) {
        for (context_t *next, *context = LIST_FIRST(&drop_in.contexts); context; context = next) {
            next = LIST_NEXT(context, link);
            if (context->device == device)
                forget_context(context);
        }
        id_map_clear(&device->buffers, buffer_forget);
        LIST_REMOVE(device, link);
        free(device);
    }
    state_unlock_buffers();
    return real.alcCloseDevice(closed);
}

/* This call is the mixer, and runs at the game's pace, so it waits for whatever it needs. */
void alcRenderSamplesSOFT(ALCdevice *opened, ALCvoid *samples, ALCsizei frames)
{
    state_lock();
    device_t *device = state_device(opened);
    if (device && device->loopback && device->period_us && frames > 0) {
        ALCint rate = 0;
        real.alcGetIntegerv(opened, ALC_FREQUENCY, 1, &rate);
        voices_prepare_render(device, (int64_t)frames * 1000000 / MAX(rate, 1));
    }
    state_unlock();
    real.alcRenderSamplesSOFT(opened, samples, frames);
}
