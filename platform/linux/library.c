#include "platform/library.h"

#include <dlfcn.h>
#include <stdio.h>

void *library_function(const char *library, int version, const char *function)
{
    char file[128];
    snprintf(file, sizeof file, "lib%s.so.%d", library, version);
    void *handle = dlopen(file, RTLD_LAZY | RTLD_NODELETE);
    if (!handle)
        return NULL;
    void *address = dlsym(handle, function);
    dlclose(handle);
    return address;
}

/* The linker's -z nodelete has seen to it. */
void library_stay_loaded(void)
{
}
