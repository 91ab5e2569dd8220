#include "client/dropin/real.h"

#include "base/memory.h"
#include "base/message.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SONAME "libopenal.so.1"
#define EXIT_NO_LIBRARY 127

typedef void *(*dlopen_t)(const char *path, int flags);

real_openal_t real;

static _Atomic(void *) library;

static dlopen_t system_dlopen(void)
{
    return (dlopen_t)dlsym(RTLD_NEXT, "dlopen");
}

static void *own_handle(void)
{
    Dl_info info;
    dladdr(&real, &info);
    return system_dlopen()(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

static bool names_openal(const char *path)
{
    const char *slash = strrchr(path, '/');
    return !strncmp(slash ? slash + 1 : path, "libopenal", strlen("libopenal"));
}

/* dlsym also searches dependencies, so a wrapper such as libopenalpp.so leads back to us. */
static bool is_real_openal(void *handle)
{
    void *function = handle ? dlsym(handle, "alcOpenDevice") : NULL;
    return function && function != dlsym(own_handle(), "alcOpenDevice");
}

/* Makes `handle` the real library unless there is one already. True if it is that now. */
static bool adopt(void *handle)
{
    void *before = NULL;
    return is_real_openal(handle) &&
           (atomic_compare_exchange_strong(&library, &before, handle) || before == handle);
}

static bool adopt_path(const char *path)
{
    return adopt(system_dlopen()(path, RTLD_NOW | RTLD_LOCAL));
}

/* Tries the folders that the dynamic linker would search on behalf of one loaded object. */
static void *open_for(struct link_map *object, const char *name, int flags)
{
    Dl_serinfo size;
    if (!object || dlinfo(object, RTLD_DI_SERINFOSIZE, &size))
        return NULL;
    Dl_serinfo *folders = memory_zeroed(1, size.dls_size);
    *folders = size;
    void *handle = NULL;
    if (!dlinfo(object, RTLD_DI_SERINFO, folders))
        for (unsigned i = 0; i < folders->dls_cnt && !handle; i++) {
            char *path = text_format("%s/%s", folders->dls_serpath[i].dls_name, name);
            handle = system_dlopen()(path, flags);
            handle = handle == own_handle() ? NULL : handle;
            free(path);
        }
    free(folders);
    return handle;
}

static bool search_folders_of(struct link_map *object)
{
    return adopt(open_for(object, SONAME, RTLD_NOW | RTLD_LOCAL));
}

static bool needs_openal(const struct link_map *object)
{
    ElfW(Addr) strings = 0;
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            strings = entry->d_un.d_ptr;
    if (!strings)
        return false;
    if (strings < object->l_addr)
        strings += object->l_addr; /* the dynamic section is read-only, so it was not relocated */
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        if (entry->d_tag == DT_NEEDED && !strcmp((char *)strings + entry->d_un.d_val, SONAME))
            return true;
    return false;
}

static struct link_map *first_object(void)
{
    struct link_map *program = NULL;
    dlinfo(system_dlopen()(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &program);
    return program;
}

static bool find_library(void)
{
    const char *chosen = getenv("STREAMD_REAL_OPENAL");
    if (library || (chosen && *chosen))
        return library || adopt_path(chosen);
    struct link_map *program = first_object();
    for (struct link_map *object = program; object; object = object->l_next)
        if (names_openal(object->l_name) && adopt_path(object->l_name))
            return true; /* the user preloads one */
    for (struct link_map *object = program; object; object = object->l_next)
        if (needs_openal(object) && search_folders_of(object))
            return true;
    /* Those folders leave out the ones that only ld.so.cache knows. */
    return search_folders_of(program) || adopt_path("/usr/local/lib/" SONAME);
}

static void load(void)
{
    if (!find_library()) {
        log_line(NULL, "cannot load the real " SONAME ": install OpenAL Soft, or set "
                       "STREAMD_REAL_OPENAL to its path");
        _exit(EXIT_NO_LIBRARY);
    }
#define HOOK(result, name, ...) real.name = (__typeof__(real.name))dlsym(library, #name);
#define FORWARD HOOK
#define HIDDEN HOOK
#define OPTIONAL HOOK
#define OPTIONAL_HOOK HOOK
#include "client/dropin/functions.def"
    real.loaded = true;
    dlerror();
}

void real_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
}

/* A program that links OpenAL may look for a call with dlsym before it makes any. */
static __attribute__((constructor)) void load_if_linked(void)
{
    for (const struct link_map *object = first_object(); object; object = object->l_next)
        if (needs_openal(object) && find_library())
            real_load();
}

/* What dlopen would give the code at `caller`, whose RUNPATH is not ours. */
static void *open_as(const void *caller, const char *path, int flags)
{
    if (strchr(path, '/'))
        return system_dlopen()(path, flags);
    void *handle = system_dlopen()(path, flags | RTLD_NOLOAD);
    if (handle && (handle != own_handle() || library))
        return handle;
    Dl_info info;
    struct link_map *object = NULL;
    dladdr1(caller, &info, (void **)&object, RTLD_DL_LINKMAP);
    handle = open_for(object, path, flags);
    return handle ? handle : system_dlopen()(path, flags);
}

static __attribute__((noinline)) void *open_openal(const void *caller, const char *path, int flags)
{
    if (getenv("STREAMD_REAL_OPENAL"))
        real_load();
    void *handle = open_as(caller, path, flags | RTLD_NODELETE);
    if (!handle || (handle == own_handle() && !find_library()))
        return NULL; /* the game may have another way to make sound */
    if (handle != own_handle() && !adopt(handle))
        return handle;
    real_load();
    return own_handle();
}

/* Our SONAME catches only dlopen("libopenal.so.1"). This catches other names and full paths. For
 * any other library it must be a tail call, since dlopen searches the RUNPATH of its caller. */
#ifdef __clang__
#define TAIL_CALL __attribute__((musttail))
#else
#define TAIL_CALL
__attribute__((optimize("O2"), no_sanitize("address", "thread", "undefined")))
#endif
EXPORTED void *dlopen(const char *file, int mode)
{
    if (file && names_openal(file))
        return open_openal(__builtin_return_address(0), file, mode);
    TAIL_CALL return system_dlopen()(file, mode);
}
